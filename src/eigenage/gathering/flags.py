"""Scans that lie far from the rest of the cohort. A flag asks for a look, and leaves nobody out."""

from collections.abc import Mapping, Sequence
from math import exp, log
from statistics import median
from typing import NamedTuple

from eigenage.storage import Record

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


class Flag(NamedTuple):
    distance: float
    text: str


def find_flags(measured: Mapping[str, Record]) -> dict[str, list[Flag]]:
    """For each scan that is far from the others."""
    norms = norms_of(list(measured.values()))
    flags = {key: flags_against(norms, measures) for key, measures in measured.items()}
    return {key: found for key, found in flags.items() if found}


def norms_of(measured: Sequence[Record]) -> Norms:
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


def flags_against(norms: Norms, measures: Record) -> list[Flag]:
    """Worst first."""
    flags = []
    for column in norms.keys() & measures.keys():
        value, usual = measures[column], norms[column]["median"]
        if (distance := abs(_log(value) - _log(usual)) / norms[column]["log_sd"]) > FAR:
            name, unit, _ = MEASURES[column]
            side = "low" if value < usual else "high"
            flags.append(Flag(distance, f"{side} {name}: {value:g}{unit}, against {usual:g}"))
    return sorted(flags, reverse=True)


def _log(value: float) -> float:
    return log(max(value, 0.01))
