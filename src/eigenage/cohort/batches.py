"""Sharing scans among jobs, so that one scan's coming or going touches one batch."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from eigenage.cohort.scan import Scan
from eigenage.cohort.source import Source
from eigenage.config.preprocessing import Segmenter

PER_SUBJECT_UP_TO = 100
MAX_AUTO_BATCHES = 256
SCANS_WORTH_A_JOB = {"builtin": 64, "fsl": 4}

Batch = dict[str, Source]  # by scan key


def make_batches(
    scans: Sequence[Scan], setting: Literal["auto", "per-subject"] | int, segmenter: Segmenter
) -> dict[str, Batch]:
    """The batches that hold a scan, under names that say nothing about anyone."""
    if setting == "auto":
        setting = _automatic_count(scans, segmenter)
    batches: dict[str, Batch] = defaultdict(dict)
    for scan in sorted(scans, key=lambda scan: scan.key):
        name = scan.key if setting == "per-subject" else f"batch{int(scan.key, 16) % setting}"
        batches[name][scan.key] = scan.source
    return dict(batches)


def _automatic_count(scans: Sequence[Scan], segmenter: Segmenter) -> Literal["per-subject"] | int:
    if len(scans) <= PER_SUBJECT_UP_TO:
        return "per-subject"
    # A power of two, so that the count seldom changes as a cohort grows.
    return min(1 << (len(scans) // SCANS_WORTH_A_JOB[segmenter]).bit_length(), MAX_AUTO_BATCHES)
