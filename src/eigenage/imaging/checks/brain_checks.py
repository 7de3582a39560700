"""What a stripped brain shows of its contrast, its bias field, and any cut through it."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from eigenage.imaging.checks.samples import Mask, Sample, eroded, shifted, some, some_places
from eigenage.imaging.checks.shading import MIN_POINTS, Shading, levelled
from eigenage.imaging.volume import Floats, Volume

SPACING_MM = 2
POINTS = 3000  # enough for a median, or for a fit
CSF_LEVEL = 0.55  # of the brain's median
MAX_DEEP_SHARE = 0.3  # of all tissue: a little less than white matter has
WHITE_LEVELS = (0.75, 1.25)  # of the brightest tissue nearby; fat is brighter still
MAX_GREY_IN_WHITE = 0.3
CUT_POINTS, CUT_DIRECTIONS, CUT_THICKNESS_MM = 300, 500, 2


class WhiteOverGrey(NamedTuple):
    """Lesions turn deep white matter dark in a T1 and bright in a FLAIR, but spare the shallow."""

    shallow: float
    deep: float


class BrainChecks:
    """They find nothing in what is much smaller than a brain."""

    def __init__(self, t1: Volume) -> None:
        self._sample = Sample(t1, SPACING_MM)
        self._levelled = levelled(self._sample)

    def white_over_grey(self) -> WhiteOverGrey | None:
        """Tissue further from any CSF, over tissue beside CSF. Only in a T1 is it over 1.

        Depth counts from the nearest sulcus, so neither atrophy nor a loose mask changes it.
        """
        if (values := self._levelled) is None:
            return None
        tissue = values > CSF_LEVEL * np.median(some(values[values > 0], POINTS))
        pure = eroded(tissue)  # the outermost voxels are part CSF
        inner = eroded(pure)
        core, most = eroded(inner), MAX_DEEP_SHARE * np.count_nonzero(tissue)
        under_cortex = inner & ~core
        while np.count_nonzero(core) > most:  # a brain with few open sulci
            core = eroded(core)
        layers = [some(values[layer], POINTS) for layer in (pure & ~inner, under_cortex, core)]
        if min(map(len, layers)) < MIN_POINTS:
            return None
        cortex, shallow, deep = map(np.median, layers)
        return WhiteOverGrey(float(shallow / cortex), float(deep / cortex))

    def defects(self, grey: Volume) -> dict[str, float]:
        """The measures that go by the white matter, which should be even, and covered by cortex."""
        if (values := self._levelled) is None:
            return {}
        low, high = WHITE_LEVELS
        white = (self._sample.of(grey) < MAX_GREY_IN_WHITE) & (values > low) & (values < high)
        places = some_places(eroded(white), POINTS)
        if len(places[0]) < MIN_POINTS:
            return {}
        shading = Shading(self._sample.values[places], places, values.shape)
        dimmest, brightest = np.quantile(shading.at(some_places(values > 0, POINTS)), [0.02, 0.98])
        return {
            "bias": float(brightest / dimmest),
            "centre_over_rim": shading.centre_over_rim,
            "cut_cm2": self._flat_area_cm2(_exposed(white, values == 0)),
        }

    def _flat_area_cm2(self, surface: Mask) -> float:
        """Of the part that lies in one plane. A tight mask bares white matter too, but all over."""
        if not surface.any():
            return 0.0
        points = np.column_stack(some_places(surface, CUT_POINTS)) * self._sample.voxel_mm
        heights = _directions() @ (points.T / CUT_THICKNESS_MM).astype(np.float32)
        layers = (heights - heights.min()).astype(np.intp)
        count = layers.max() + 2
        layers += count * np.arange(CUT_DIRECTIONS)[:, None]
        filled = np.bincount(layers.ravel(), minlength=count)
        share = (filled[1:] + filled[:-1]).max() / len(points)
        return float(share * surface.sum() * self._sample.voxel_mm.prod() ** (2 / 3) / 100)


def _exposed(white: Mask, outside: Mask) -> Mask:
    """White matter, three voxels deep, with nothing over it."""
    exposed = np.zeros_like(white)
    for axis, step in product(range(3), (1, -1)):
        beneath = shifted(white, axis, step) & shifted(white, axis, 2 * step)
        exposed |= shifted(outside, axis, -step) & beneath
    return exposed & white


@cache
def _directions() -> Floats:
    """Spread evenly over half a sphere, along a Fibonacci spiral."""
    numbers = np.arange(CUT_DIRECTIONS)
    up, turn = (numbers + 0.5) / CUT_DIRECTIONS, numbers * np.pi * (3 - 5**0.5)
    out = np.sqrt(1 - up**2)
    return np.column_stack([out * np.cos(turn), out * np.sin(turn), up]).astype(np.float32)
