"""The names of the axes and channels, and the notation for choosing channels."""

import re

from eigenage.errors import EigenageError

# Each view is named for the image left after collapsing R, A or S.
AXES = ("sagittal", "coronal", "axial")
FAMILY_SIZES = {"moment": 4, "eigen": 16}

Channels = tuple[str, ...]


def family_channels(family: str) -> Channels:
    return tuple(f"{family}{number}" for number in range(1, FAMILY_SIZES[family] + 1))


ALL_CHANNELS = family_channels("moment") + family_channels("eigen")
PAPER_CHANNELS = ALL_CHANNELS[:12]


def parse_channels(notation: str) -> Channels:
    """Expand `moment2+eigen1-2` to `moment2`, `eigen1`, `eigen2`, in the order written."""
    channels: list[str] = []
    for term in notation.lower().split("+"):
        match = re.fullmatch(r"\s*(moment|eigen)\s*(\d{1,3})(?:\s*-\s*(\d{1,3}))?\s*", term)
        if not match:
            raise EigenageError(
                f"{notation!r} names no channels; write eigen3, moment1-2 or moment2+eigen1-2"
            )
        family, first, last = match[1], int(match[2]), int(match[3] or match[2])
        if not 1 <= first <= last <= FAMILY_SIZES[family]:
            raise EigenageError(
                f"{notation!r}: the {family} channels run upwards from 1 to {FAMILY_SIZES[family]}"
            )
        channels += family_channels(family)[first - 1 : last]
    if len(set(channels)) < len(channels):
        raise EigenageError(f"{notation!r} names a channel twice")
    return tuple(channels)
