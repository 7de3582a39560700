"""The `results` job: all that a study hands to its users."""

from collections.abc import Sequence
from pathlib import Path

from eigenage.config import Config
from eigenage.evaluation.baselines import baselines
from eigenage.evaluation.predictions import write_curves, write_predictions
from eigenage.evaluation.results import read_experiments, results_table, write_table
from eigenage.evaluation.summary import closing_summary
from eigenage.evaluation.tested import in_set
from eigenage.gathering.screening import Screening


def write_results(
    screening: Screening,
    config: Config,
    evaluated: Sequence[str],
    table: Path,
    predictions: Path,
    curves: Path,
) -> list[Path]:
    """Returns the files written."""
    experiments = read_experiments(config, evaluated)
    tested = in_set(screening.scans, experiments[config.experiments[0].name])
    rows = results_table(
        experiments, config.ensemble_names, baselines(screening, config.splits), tested
    )
    write_curves(curves, experiments)
    write_predictions(predictions, experiments, screening.scans)
    write_table(table, rows)
    print(closing_summary(rows, screening.rows, table.parent))
    return [table, predictions, *curves.glob("*/*.csv")]
