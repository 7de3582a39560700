"""The names of the maps, axes and channels, and the notation for choosing channels."""

import re
from collections.abc import Iterable
from typing import Literal, get_args

from eigenage.errors import EigenageError

# Each view is named for the image left after collapsing R, A or S.
Axis = Literal["sagittal", "coronal", "axial"]
AXES: tuple[Axis, ...] = get_args(Axis)
GREY = "gm"
MAPS = (GREY,)
FAMILY_SIZES = {"moment": 4, "eigen": 16}

Channels = tuple[str, ...]  # eigen1 is of grey matter. Any other map is named first, as MAP:eigen1


def family_channels(family: str) -> Channels:
    return tuple(f"{family}{number}" for number in range(1, FAMILY_SIZES[family] + 1))


ALL_CHANNELS = family_channels("moment") + family_channels("eigen")
PAPER_CHANNELS = ALL_CHANNELS[:12]


def parse_channels(notation: str) -> Channels:
    """Expand `moment2+eigen1-2` to `moment2`, `eigen1`, `eigen2`, in the order written."""
    channels: list[str] = []
    for name, term in map(map_and_channel, notation.lower().split("+")):
        match = re.fullmatch(r"\s*(moment|eigen)\s*(\d{1,3})(?:\s*-\s*(\d{1,3}))?\s*", term)
        if not match or name not in MAPS:
            raise EigenageError(
                f"{notation!r} names no channels; write eigen3, moment1-2 or moment2+eigen1-2"
            )
        family, first, last = match[1], int(match[2]), int(match[3] or match[2])
        if not 1 <= first <= last <= FAMILY_SIZES[family]:
            raise EigenageError(
                f"{notation!r}: the {family} channels run upwards from 1 to {FAMILY_SIZES[family]}"
            )
        prefix = "" if name == GREY else f"{name}:"
        channels += (prefix + each for each in family_channels(family)[first - 1 : last])
    if len(set(channels)) < len(channels):
        raise EigenageError(f"{notation!r} names a channel twice")
    return tuple(channels)


def map_and_channel(channel: str) -> tuple[str, str]:
    name, colon, own = channel.rpartition(":")
    return name.strip() if colon else GREY, own


def other_maps(channels_by_axis: Iterable[Channels]) -> tuple[str, ...]:
    """The maps that these channels need, besides grey matter."""
    names = {map_and_channel(each)[0] for channels in channels_by_axis for each in channels}
    return tuple(sorted(names - {GREY}))
