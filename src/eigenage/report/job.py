"""The `results` job: the table, the predictions, the saved models and the report."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from eigenage.evaluation.baselines import baselines
from eigenage.evaluation.curves import CURVE_COLUMNS, shared_curves
from eigenage.evaluation.export import save_model
from eigenage.evaluation.predictions import Ensemble, Seen, write_predictions
from eigenage.evaluation.results import RESULT_COLUMNS, guessing_mae, results_table, shared_table
from eigenage.evaluation.summary import closing_summary
from eigenage.evaluation.tested import in_set
from eigenage.gathering.screening import Screening
from eigenage.learning.card import CARD
from eigenage.planning.study import Study
from eigenage.report.page import write_report, write_scatter
from eigenage.results_folder import MODELS, publish
from eigenage.spreadsheet import write_csv
from eigenage.storage import Record, read_record


def publish_results(study: Study, screening: Screening, evaluated: Sequence[str]) -> list[Path]:
    """Returns the files written."""
    config, seen = study.config, Seen(screening, study.config.splits)
    records = {n: read_record(Path(p)) for n, p in zip(study.experiments, evaluated, strict=True)}
    experiments = {name: record["members"] for name, record in records.items()}
    # The report is about the first listed: picking the best by its test error would flatter it.
    first = Ensemble(name := config.experiments[0].name, experiments[name], seen)
    tested, simple = in_set(screening.scans, first.members), baselines(screening, config.splits)
    whole_table = results_table(experiments, config.ensemble_names, simple, tested)
    table, guessing = shared_table(whole_table, first.test_people), guessing_mae(whole_table)

    def ensembles(folder: Path) -> Iterator[Ensemble]:
        """Each is saved as it goes by, so that only one's predictions are in memory."""
        for name, members in experiments.items():
            ensemble = first if name == first.name else Ensemble(name, members, seen)
            save_model(folder / "models" / name, ensemble, seen, study, guessing)
            yield ensemble

    def write(folder: Path) -> None:
        write_predictions(folder / "people/predictions.csv", ensembles(folder))
        write_scatter(folder / "people/scatter.html", first)
        _write_table(folder, "results.csv", RESULT_COLUMNS, table, whole_table)
        for name, members in experiments.items():
            for member, curve in zip(
                members, shared_curves(members, seen.fewest_people), strict=True
            ):
                file = f"curves/{name}/{member['name']}.csv"
                _write_table(folder, file, CURVE_COLUMNS, curve, member["curve"])
        saliency = records[first.name]["saliency"]
        write_report(
            folder / "report.html", study, screening, seen, table, first, saliency, guessing
        )

    files = publish("results", write)
    print(closing_summary(table, screening.rows, first, guessing))
    for card in sorted(set(MODELS.glob(f"*/{CARD}")) - set(files)):
        print(f"{card.parent} is not from this run, and was left as it is.")
    return files


def _write_table(
    folder: Path, name: str, columns: Sequence[str], shared: list[Record], whole: list[Record]
) -> None:
    """Where some figures may not be shared, the whole table goes under people/."""
    write_csv(folder / name, columns, shared)
    if list(map(len, shared)) != list(map(len, whole)):
        write_csv(folder / "people" / name, columns, whole)
