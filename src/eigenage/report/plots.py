"""The report's charts. All but the scatter plot show only means over several people."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import isfinite
from statistics import fmean, stdev

import numpy as np

from eigenage.config.channels import family_channels
from eigenage.config.experiments import Experiment
from eigenage.evaluation.ensemble import Prediction
from eigenage.evaluation.results import ResultRow
from eigenage.model.calibration import Estimate
from eigenage.report.charts import Chart, Series
from eigenage.report.subgroups import by_age
from eigenage.store.files import Record

CURVE_POINTS = 30
SCATTER_POINTS = 3000
AGE, PREDICTED = "true age (years)", "predicted age (years)"


def age_charts(tested: Sequence[Prediction]) -> list[Chart]:
    # Within the table's bands, or the chart less the table could show fewer people than either.
    decades = by_age(tested, years=10).values()
    bands = [band for decade in decades for band in by_age(decade, years=5).values()]
    if len(bands) < 2:
        return []
    ages = [fmean(each.scan.age for each in band) for band in bands]
    ends = [ages[0] - 2, ages[-1] + 2]

    def binned(name: str, column: Estimate, shift: float = 0) -> Series:
        values = [[each.estimates[column] for each in band] for band in bands]
        x = [age + shift for age in ages]
        return Series(name, x, list(map(fmean, values)), list(map(stdev, values)))

    perfect = Series("no error", ends, ends, style="guide")
    gaps = [Series("no gap", ends, [0.0, 0.0], style="guide"), binned("as predicted", "gap", -0.3)]
    if all("corrected_gap" in each.estimates for each in tested):
        gaps.append(binned("corrected", "corrected_gap", 0.3))
    return [
        Chart(
            "Predicted against true age",
            AGE,
            PREDICTED,
            [perfect, binned("mean and SD", "predicted_age")],
        ),
        Chart("The gap against age", AGE, "gap (years)", gaps),
    ]


def channel_charts(
    table: Sequence[ResultRow], experiments: Mapping[str, Experiment]
) -> list[Chart]:
    """As the paper's Figure 5: the first k channels of a family together, and the k-th alone."""
    lines: dict[str, list[tuple[int, float, float]]] = defaultdict(list)
    for row in (row for row in table if row["kind"] == "single"):
        for name, k in _places(experiments[row["experiment"]]):
            lines[name].append((k, row["mae"], row.get("mae_sd", 0)))
    if not lines:
        return []
    series = [Series(name, *zip(*sorted(points), strict=True)) for name, points in lines.items()]  # type: ignore[arg-type]
    ks = [k for each in series for k in each.x]
    ridge = next(row["mae"] for row in table if row["experiment"] == "tissue-ridge")
    guide = Series("tissue-ridge", [min(ks) - 1, max(ks) + 1], [ridge] * 2, style="guide")
    return [Chart("Error against channels", "k", "MAE of one network (years)", [guide, *series])]


def _places(experiment: Experiment) -> list[tuple[str, int]]:
    """The lines that it lies on, and where."""
    if experiment.uses_morphometry:
        return []
    channels, places = experiment.shared_channels, []
    for family in ("eigen", "moment"):
        for k, channel in enumerate(names := family_channels(family), start=1):
            places += [(f"{family} 1 to k", k)] * (channels == set(names[:k]))
            places += [(f"{family} k alone", k)] * (channels == {channel})
    return places or [(experiment.name, max(map(len, experiment.channels)))]


def learning_charts(shared_curves: Iterable[Sequence[Record]]) -> list[Chart]:
    """Stretches of epochs are averaged. Early errors would dwarf the rest, and are cut off."""
    curves = []
    for epochs in filter(None, shared_curves):
        pairs = [(each["epoch"], each["validation_mae"]) for each in epochs]
        finite = np.array([pair for pair in pairs if isfinite(pair[1])])
        parts = np.array_split(finite, min(len(finite), CURVE_POINTS))
        curves.append(np.array([part.mean(axis=0) for part in parts]))
    if not curves:
        return []
    ceiling = 3 * max(curve[:, 1].min() for curve in curves)
    shown = (curve[curve[:, 1] <= ceiling].T.tolist() for curve in curves)
    series = [Series("each network", x, y, style="line thin") for x, y in shown]
    return [Chart("Learning curves", "epoch", "validation MAE (years)", series)]


def scatter_chart(by_set: Mapping[str, Sequence[Prediction]]) -> Chart:
    series = []
    for set_name, name in {"test": "test controls", "applied": "other groups"}.items():
        if sample := sorted(by_set[set_name], key=lambda each: each.scan.key)[:SCATTER_POINTS]:
            x, y = [p.scan.age for p in sample], [p.estimates["predicted_age"] for p in sample]
            series.append(Series(name, x, y, style="dots thin"))
    ends = [edge(x for each in series for x in each.x) for edge in (min, max)]
    return Chart(
        "Each scan", AGE, PREDICTED, [Series("no error", ends, ends, style="guide"), *series]
    )
