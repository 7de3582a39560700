"""The `results` job: the table, the predictions, the saved models and the report."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import cast

from eigenage.evaluation.baselines import baselines
from eigenage.evaluation.ensemble import Ensemble, FinishedStudy, write_predictions
from eigenage.evaluation.export import save_model
from eigenage.evaluation.members import (
    CURVE_COLUMNS,
    Evaluation,
    scored_scans,
    shared_curves,
)
from eigenage.evaluation.results import RESULT_COLUMNS, guessing_mae, results_table, shared_table
from eigenage.learning.plan import MemberPlan
from eigenage.model.card import CARD
from eigenage.report.page import write_report, write_scatter
from eigenage.report.subgroups import SUBGROUP_COLUMNS, subgroup_rows
from eigenage.report.summary import closing_summary
from eigenage.store.files import Record, read_record
from eigenage.store.results_folder import MODELS, publish
from eigenage.store.spreadsheet import write_csv

Rows = Sequence[Mapping[str, object]]


def publish_results(
    study: FinishedStudy, plans: Sequence[MemberPlan], evaluated: Sequence[Path]
) -> list[Path]:
    """Returns the files written. `plans` are of any one experiment."""
    records = (cast(Evaluation, read_record(path)) for path in evaluated)
    evaluations = dict(zip(study.experiments, records, strict=True))
    experiments = {name: each["members"] for name, each in evaluations.items()}
    # The report is about the first listed: picking the best by its test error would flatter it.
    first = Ensemble(name := next(iter(experiments)), experiments[name], study)
    tested, simple = (
        scored_scans(study.screening.scans, first.members),
        baselines(plans, study.cohort),
    )
    whole_table = results_table(experiments, study.config.ensemble_names, simple, tested)
    table, guessing = shared_table(whole_table, first.test_people), guessing_mae(whole_table)

    subgroups: list[Record] = []

    def ensembles(folder: Path) -> Iterator[Ensemble]:
        """Each is saved as it goes by, so that only one's predictions are in memory."""
        for name, members in experiments.items():
            ensemble = first if name == first.name else Ensemble(name, members, study)
            save_model(folder / "models" / name, ensemble, study, guessing)
            subgroups.extend(subgroup_rows(name, ensemble.by_set["test"]))
            yield ensemble

    def write(folder: Path) -> None:
        write_predictions(folder / "people/predictions.csv", ensembles(folder))
        write_scatter(folder / "people/scatter.html", first)
        _write_table(folder, "results.csv", RESULT_COLUMNS, table, whole_table)
        if subgroups:
            write_csv(folder / "tables/subgroups.csv", SUBGROUP_COLUMNS, subgroups)
        for name, members in experiments.items():
            curves = shared_curves(members, study.fewest_people)
            for member, curve in zip(members, curves, strict=True):
                if whole := member["fit"]["curve"]:
                    file = f"curves/{name}/{member['name']}.csv"
                    _write_table(folder, file, CURVE_COLUMNS, curve, whole)
        write_report(folder / "report.html", study, table, first, evaluations, guessing)

    files = publish("results", write)
    print(closing_summary(table, study.screening.rows, first, guessing))
    for card in sorted(set(MODELS.glob(f"*/{CARD}")) - set(files)):
        print(f"{card.parent} is not from this run, and was left as it is.")
    return files


def _write_table(
    folder: Path, name: str, columns: Sequence[str], shared: Rows, whole: Rows
) -> None:
    """Where some figures may not be shared, the whole table goes under people/."""
    write_csv(folder / name, columns, shared)
    if list(map(len, shared)) != list(map(len, whole)):
        write_csv(folder / "people" / name, columns, whole)
