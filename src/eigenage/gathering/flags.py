"""Scans that lie far from the rest of the cohort. A flag asks for a look, and leaves nobody out."""

from collections import defaultdict
from collections.abc import Mapping
from math import exp, log
from statistics import median
from typing import NamedTuple

from eigenage.storage import Record

MIN_SCANS = 8
FAR = 4  # standard deviations
SD_A_MAD = 1.4826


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
}


class Flag(NamedTuple):
    distance: float
    text: str


def find_flags(measured: Mapping[str, Record]) -> dict[str, list[Flag]]:
    """By scan, and worst first. Medians keep the odd scans from hiding each other."""
    flags = defaultdict(list)
    for column, (name, unit, least_sd) in MEASURES.items():
        logs = {key: log(max(m[column], 0.1)) for key, m in measured.items() if column in m}
        if len(logs) < MIN_SCANS:
            continue
        centre = median(logs.values())
        sd = max(SD_A_MAD * median(abs(each - centre) for each in logs.values()), least_sd)
        for key, each in logs.items():
            if (distance := abs(each - centre) / sd) > FAR:
                side, value = "low" if each < centre else "high", measured[key][column]
                text = f"{side} {name}: {value:g}{unit}, against {exp(centre):.4g}"
                flags[key].append(Flag(distance, text))
    return {key: sorted(found, reverse=True) for key, found in flags.items()}
