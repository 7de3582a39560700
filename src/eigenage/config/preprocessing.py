"""Everything, besides the scan itself, that decides a scan's channels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Segmenter = Literal["builtin", "fsl"]
Placement = Literal["padded", "centred", "upright"]
ScanKind = Literal["t1", "gm"]
Content = Literal["t1", "head", "gm"]  # what an image turned out to show
Shape = tuple[int, ...]
# What had to be put right in an image. It is part of the map's key, so a study that stored the map
# of the unrepaired image makes a new one, and keeps all its other maps.
Repairs = tuple[Literal["qform", "unwrapped", "clipped", "ringing"], ...]

SHIPPED = Path(__file__).parents[1] / "shipped"  # the template and the starter model

# A fix to how files are read or checked applies to every study and every saved model. Raise its
# number, and studies redo the step. `inspect` covers what is refused, measured and pictured, and
# leaves stored maps valid.
FIXES = {"read": 2, "inspect": 3}
# A saved model names its method for each of these steps, so a method never changes. A new one is
# added beside it, and studies use the last.
METHODS = {"strip": [1], "builtin": [2], "fsl": [1], "project": [2], "template": [1]}


@dataclass(frozen=True)
class Grid:
    """The box, in R, A, S order, on which every map is placed."""

    shape: Shape
    voxel_mm: float

    def image_shape(self, axis: int) -> Shape:
        """Rows and columns of the image left after collapsing `axis`."""
        return without_axis(self.shape, axis)


PAPER_GRID = Grid((208, 256, 256), 1.0)


def newest_methods() -> dict[str, int]:
    return {step: numbers[-1] for step, numbers in METHODS.items()}


@dataclass(frozen=True)
class Preprocessing:
    segmenter: Segmenter = "builtin"
    grid: Grid = PAPER_GRID
    placement: Placement = "padded"
    other_maps: tuple[str, ...] = ()  # to make besides grey matter
    methods: Mapping[str, int] = field(default_factory=newest_methods)
    has_morphometry: bool = False

    @property
    def made_from_a_t1(self) -> tuple[str, ...]:
        """All that a ready grey-matter map can't give."""
        return (*self.other_maps, *["morphometry"] * self.has_morphometry)

    def map_settings(self, content: Content) -> tuple[object, ...]:
        """The part that a scan's maps depend on: no grid, and no segmenter if it is ready."""
        segmentation = (self.segmenter, self.methods[self.segmenter]) if content != "gm" else ()
        stripping = (self.methods["strip"],) if content == "head" else ()
        return (FIXES["read"], *segmentation, *stripping)

    def inspection_settings(self, kind: ScanKind) -> tuple[object, ...]:
        """All that may be done to an image of this kind, before anyone has seen what it shows."""
        maps = self.map_settings("head" if kind == "t1" else kind)
        return (FIXES["inspect"], self.methods["template"], *maps)

    def channel_settings(self) -> tuple[object, ...]:
        """The part that takes a map to its channels."""
        placement: tuple[object, ...] = (self.placement,) if self.placement != "padded" else ()
        placement += (self.methods["template"],) if self.placement == "upright" else ()
        return (self.methods["project"], self.grid.shape, self.grid.voxel_mm, *placement)


def without_axis(values: Shape, axis: int) -> Shape:
    return values[:axis] + values[axis + 1 :]
