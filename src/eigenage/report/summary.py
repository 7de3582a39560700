"""What a study prints when it ends."""

from collections.abc import Iterator, Sequence

from eigenage.cohort.people.exclusions import describe_use
from eigenage.cohort.scan import Row
from eigenage.evaluation.ensemble import Ensemble
from eigenage.evaluation.results import LEVEL, ResultRow
from eigenage.privacy import is_enough
from eigenage.store.results_folder import RESULTS


def closing_summary(
    table: Sequence[ResultRow], rows: Sequence[Row], first: Ensemble, guessing: float
) -> str:
    width = max(len(result["experiment"]) for result in table)
    line = f"{{:{width}}}  {{:8}}  {{:>13}}  {{:>14}}  {{}}".format
    heads = ("experiment", "kind", "MAE (SD)", "95% interval", f"against {table[0]['experiment']}")
    lines = [
        f"Error on {table[0]['n_test']} test scans, in years:",
        *(line(*cells).rstrip() for cells in (heads, *map(_cells, table))),
        "",
        *_cautions(first, guessing),
        *describe_use(rows),
        f"Start with {RESULTS.absolute() / 'report.html'}",
    ]
    return "\n".join(["", *lines, ""])


def _cautions(first: Ensemble, guessing: float) -> Iterator[str]:
    if not is_enough(first.test_people):
        yield (
            f"With only {first.test_people} test people, shared files give each MAE in whole "
            "years, and no other error. people/results.csv has all figures."
        )
    if not first.beats(guessing):
        yield (
            f"Caution: {first.name} does no better than guessing the mean age. Don't use its brain "
            "ages. Check the ages and the scans, or train on more people."
        )


def verdict(result: ResultRow) -> str:
    """How a row of the table stands against the first experiment."""
    if result.get("differs") == "yes":
        return "worse" if result["mae_difference"] > 0 else "better"
    if "differs" not in result:
        return ""
    return "within the seeds' spread" if result["p_holm"] < LEVEL else "no clear difference"


def _cells(result: ResultRow) -> tuple[str, ...]:
    sd = f"({result['mae_sd']:.2f})" if "mae_sd" in result else " " * 6
    interval = f"{result['mae_low']:.2f} to {result['mae_high']:.2f}" if "mae_low" in result else ""
    return (
        result["experiment"],
        result["kind"],
        f"{result['mae']:.{2 if interval else 0}f} {sd}",
        interval,
        verdict(result),
    )
