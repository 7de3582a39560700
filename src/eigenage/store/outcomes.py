"""What the `segment` and `project` jobs record about each scan."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from eigenage.config.preprocessing import Content
from eigenage.store.files import read_record

Box = Sequence[int]  # top, left, rows and columns of the brain in an image
Measures = dict[str, float]  # by their column in qc.csv


class Traits(TypedDict):
    """What tells one scanner's scans from another's."""

    signature: list[float]  # the grey fraction in each of the template's regions
    size: float  # the brain's volume over the template's
    has_a_templates_box: bool


class Outcome(TypedDict, total=False):
    reason: str  # why the scan can't be used
    inspection: str  # the key of its picture, if the file showed an image
    # From `segment`, for an image that was accepted.
    map_key: str
    content: Content
    measures: Measures
    fingerprints: list[str]
    folds: str  # a fingerprint that outlasts resampling, if the scan is fine enough
    traits: Traits
    # From `project`.
    sagittal: Box
    coronal: Box
    axial: Box


def read_outcomes(receipt: Path) -> dict[str, Outcome]:
    """By scan key."""
    return dict(read_record(receipt)["scans"])
