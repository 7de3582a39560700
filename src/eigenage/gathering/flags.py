"""Scans that are doubtful, or far from their site's others. A flag leaves nobody out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import exp, inf, log
from statistics import fmean, median
from typing import NamedTuple

from eigenage.store.outcomes import Measures

MIN_SCANS = 8
FAR = 4  # standard deviations
SD_A_MAD = 1.4826

Norms = dict[str, dict[str, float]]  # by measure: its median, and its logarithm's deviation


class Measure(NamedTuple):
    name: str
    unit: str
    least_sd: float  # of its logarithm: in a uniform cohort, a trifle would otherwise be far


MEASURES = {
    "gm_ml": Measure("grey matter", " ml", 0.05),
    "wm_ml": Measure("white matter", " ml", 0.05),
    "csf_ml": Measure("CSF", " ml", 0.1),
    "width_mm": Measure("width", " mm", 0.035),
    "length_mm": Measure("length", " mm", 0.035),
    "height_mm": Measure("height", " mm", 0.035),
    "voxel_mm": Measure("voxel size", " mm", 0.08),
    "contrast": Measure("contrast", "", 0.04),
    "sharpness": Measure("sharpness", "", 0.015),
}
SET_BY_THE_SCANNER = ("voxel_mm", "contrast", "sharpness")


class Limit(NamedTuple):
    """Holds for any scan, so it needs no cohort. docs/images.md gives real scans' values."""

    low: float
    high: float
    text: str


LIMITS = {
    "slice_mm": Limit(0, 2.5, "thick slices: {:g} mm, where about 1 mm is usual"),
    "white_over_grey": Limit(
        1.07, inf, "weak contrast: white matter is only {:.2f} times as bright as the cortex"
    ),
    "bias": Limit(0, 2.7, "strong bias field: one part is {:.1f} times as bright as another"),
    "centre_over_rim": Limit(
        0.83, inf, "strong bias field: the centre is only {:.2f} times as bright as the rim"
    ),
    "cut_cm2": Limit(0, 5.5, "cut brain: {:.0f} square cm of white matter lie bare in one plane"),
    "overshoot_pct": Limit(
        0, 0.5, "may be a modulated map: {:.1f}% of its grey voxels are well over 1"
    ),
    "grey_at_base": Limit(0.3, inf, "may be a CSF map: the base of the brain is only {:.0%} grey"),
    "template_fit": Limit(0.7, inf, "poor fit to the template: a correlation of {:.2f}"),
}
MIN_SLICE_OVER_VOXEL = 1.2  # a scan that is coarse on all axes has no thick slices


class Flag(NamedTuple):
    distance: float
    text: str


def find_flags(
    measured: Mapping[str, Measures], sites: Mapping[str, str] | None = None
) -> dict[str, list[Flag]]:
    """For each scan that has any. A small site is compared with the cohort, in anatomy alone."""
    by_site: dict[str, dict[str, Measures]] = defaultdict(dict)
    for key, measures in measured.items():
        by_site[sites[key] if sites else ""][key] = measures
    cohort = norms_of(list(measured.values()))
    anatomy = {column: cohort[column] for column in cohort.keys() - SET_BY_THE_SCANNER}
    own = {site: norms_of(list(scans.values())) for site, scans in by_site.items()}
    _widen_to_the_usual_spread(own, {site: len(scans) for site, scans in by_site.items()})
    flags: dict[str, list[Flag]] = {}
    for site, scans in by_site.items():
        norms = anatomy | own[site]
        flags |= {key: flags_against(norms, measures) for key, measures in scans.items()}
    return {key: found for key, found in flags.items() if found}


def _widen_to_the_usual_spread(by_site: Mapping[str, Norms], sizes: Mapping[str, int]) -> None:
    """By chance, a dozen scans are often more alike than people are."""
    for column in MEASURES:
        norms = {site: each[column] for site, each in by_site.items() if column in each}
        if len(norms) > 1:
            usual = fmean([each["log_sd"] for each in norms.values()], [sizes[n] for n in norms])
            for each in norms.values():
                each["log_sd"] = max(each["log_sd"], usual)


def norms_of(measured: Sequence[Measures]) -> Norms:
    """Medians keep the odd scans from hiding each other. Rounded, they are nobody's own values."""
    norms = {}
    for column, measure in MEASURES.items():
        logs = [_log(measures[column]) for measures in measured if column in measures]
        if len(logs) >= MIN_SCANS:
            centre = median(logs)
            sd = max(SD_A_MAD * median(abs(each - centre) for each in logs), measure.least_sd)
            norms[column] = {
                "median": float(f"{exp(round(centre, 2)):.3g}"),
                "log_sd": round(sd, 3),
            }
    return norms


def flags_against(norms: Norms, measures: Measures) -> list[Flag]:
    """Worst first. Limits apply with any norms, and with none."""
    flags = list(_beyond_limits(measures))
    for column in norms.keys() & measures.keys():
        value, usual = measures[column], norms[column]["median"]
        if (distance := abs(_log(value) - _log(usual)) / norms[column]["log_sd"]) > FAR:
            name, unit, _ = MEASURES[column]
            side = "low" if value < usual else "high"
            flags.append(Flag(distance, f"{side} {name}: {value:g}{unit}, against {usual:g}"))
    return sorted(flags, reverse=True)


def _beyond_limits(measures: Measures) -> Iterator[Flag]:
    for column in LIMITS.keys() & measures.keys():
        value, (low, high, text) = measures[column], LIMITS[column]
        if column == "slice_mm" and value < MIN_SLICE_OVER_VOXEL * measures["voxel_mm"]:
            continue
        if not low <= value <= high:
            yield Flag(FAR * max(value / high, low / max(value, 0.01)), text.format(value))


def _log(value: float) -> float:
    return log(max(value, 0.01))
