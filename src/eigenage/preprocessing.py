"""Everything, besides the scan itself, that decides a scan's channels."""

from dataclasses import dataclass
from typing import Literal

Segmenter = Literal["builtin", "fsl"]
ScanKind = Literal["t1", "gm"]
Shape = tuple[int, ...]

# Raise a version when a change alters that step's results: studies then redo the step.
VERSIONS = {"read": 2, "builtin": 2, "fsl": 1, "project": 2}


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

    def map_settings(self, kind: ScanKind) -> tuple[object, ...]:
        """The part that a grey-matter map depends on: no grid, and no segmenter if it is ready."""
        segmentation = (self.segmenter, VERSIONS[self.segmenter]) if kind == "t1" else ()
        return (VERSIONS["read"], *segmentation)

    def channel_settings(self) -> tuple[object, ...]:
        """The part that takes a map to its channels."""
        return (VERSIONS["project"], self.grid.shape, self.grid.voxel_mm)


def without_axis(values: Shape, axis: int) -> Shape:
    return values[:axis] + values[axis + 1 :]
