"""Everything, besides the scan itself, that decides a scan's channels."""

from dataclasses import dataclass
from typing import Literal

Segmenter = Literal["builtin", "fsl"]
Recipe = Literal["tuned", "paper"]
Placement = Literal["padded", "centred"]
ScanKind = Literal["t1", "gm"]
Content = Literal["t1", "head", "gm"]  # what an image turned out to show
Shape = tuple[int, ...]
# What had to be put right in an image. It is part of the map's key, so a study that stored the map
# of the unrepaired image makes a new one, and keeps all its other maps.
Repairs = tuple[Literal["qform", "unwrapped", "clipped", "ringing"], ...]

# Raise a version when a change alters that step's results: studies then redo the step.
# `inspect` covers what is refused, measured and pictured, and leaves stored maps valid.
VERSIONS = {"read": 2, "inspect": 2, "strip": 1, "builtin": 2, "fsl": 1, "project": 2}


@dataclass(frozen=True)
class Grid:
    """The box, in R, A, S order, on which every map is placed."""

    shape: Shape
    voxel_mm: float

    def image_shape(self, axis: int) -> Shape:
        """Rows and columns of the image left after collapsing `axis`."""
        return without_axis(self.shape, axis)


PAPER_GRID = Grid((208, 256, 256), 1.0)


@dataclass(frozen=True)
class Preprocessing:
    segmenter: Segmenter
    grid: Grid
    placement: Placement = "padded"

    def map_settings(self, content: Content) -> tuple[object, ...]:
        """The part that a grey-matter map depends on: no grid, and no segmenter if it is ready."""
        segmentation = (self.segmenter, VERSIONS[self.segmenter]) if content != "gm" else ()
        stripping = (VERSIONS["strip"],) if content == "head" else ()
        return (VERSIONS["read"], *segmentation, *stripping)

    def inspection_settings(self, kind: ScanKind) -> tuple[object, ...]:
        """All that may be done to an image of this kind, before anyone has seen what it shows."""
        return (VERSIONS["inspect"], *self.map_settings("head" if kind == "t1" else kind))

    def channel_settings(self) -> tuple[object, ...]:
        """The part that takes a map to its channels."""
        placement = (self.placement,) if self.placement != "padded" else ()
        return (VERSIONS["project"], self.grid.shape, self.grid.voxel_mm, *placement)


def without_axis(values: Shape, axis: int) -> Shape:
    return values[:axis] + values[axis + 1 :]
