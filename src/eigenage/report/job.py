"""The `results` job: the table, the predictions, the saved models and the report."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from eigenage.evaluation.baselines import baselines
from eigenage.evaluation.export import save_model
from eigenage.evaluation.predictions import Ensemble, Seen, write_curves, write_predictions
from eigenage.evaluation.results import results_table, write_table
from eigenage.evaluation.summary import closing_summary
from eigenage.evaluation.tested import in_set
from eigenage.gathering.screening import Screening
from eigenage.learning.card import CARD
from eigenage.planning.study import Study
from eigenage.report.page import write_report, write_scatter
from eigenage.storage import read_record


def write_results(
    folder: Path, study: Study, screening: Screening, evaluated: Sequence[str]
) -> list[Path]:
    """Returns the files written."""
    config, seen = study.config, Seen(screening, study.config.splits)
    records = {n: read_record(Path(p)) for n, p in zip(study.experiments, evaluated, strict=True)}
    experiments = {name: record["members"] for name, record in records.items()}
    # The report is about the first listed: picking the best by its test error would flatter it.
    first = Ensemble(name := config.experiments[0].name, experiments[name], seen)
    tested, simple = in_set(screening.scans, first.members), baselines(screening, config.splits)
    table = results_table(experiments, config.ensemble_names, simple, tested)
    names = ("results.csv", "report.html", "people/predictions.csv", "people/scatter.html")
    results, report, predictions, scatter = files = [folder / name for name in names]

    def ensembles() -> Iterator[Ensemble]:
        """Each is saved as it goes by, so that only one's predictions are in memory."""
        for name, members in experiments.items():
            ensemble = first if name == first.name else Ensemble(name, members, seen)
            files.extend(save_model(folder / "models" / name, ensemble, seen, study))
            yield ensemble

    write_predictions(predictions, ensembles())
    write_curves(folder / "curves", experiments)
    write_table(results, table)
    write_report(report, study, screening, seen, table, first, records[first.name]["saliency"])
    write_scatter(scatter, first)
    print(closing_summary(table, screening.rows, folder))
    for card in sorted(set(folder.glob(f"models/*/{CARD}")) - set(files)):
        print(f"{card.parent} is not from this run, and was left as it is.")
    return [*files, *folder.glob("curves/*/*.csv")]
