"""From a scan to its maps, at the scan's own resolution."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import NamedTuple

from eigenage.config.channels import GREY
from eigenage.config.preprocessing import Content, Preprocessing, Repairs, ScanKind
from eigenage.errors import UnusableScanError
from eigenage.imaging.checks.anatomy import examine
from eigenage.imaging.checks.ready_maps import check_is_a_brains_map, checked_tissue, clamped
from eigenage.imaging.tissues.t1 import OTHER_CONTRAST, standardised_brain
from eigenage.imaging.volume import TissueMaps, Volume
from eigenage.store.outcomes import Measures

MAX_RISE_OF_OUR_MAP = 1.15  # docs/images.md gives the values that real scans have
# By segmenter and method. Each is imported only when used: numba is slow to load.
SEGMENTERS = {
    ("builtin", 2): "eigenage.imaging.tissues.builtin.segment",
    ("fsl", 1): "eigenage.imaging.tissues.fsl",
}
# How each map is made from a standardised T1 and its tissues, in the T1's field of view.
MAKERS: dict[str, Callable[[Volume, TissueMaps], Volume]] = {
    GREY: lambda t1, tissues: tissues.make("gm"),
}


class Segmentation(NamedTuple):
    maps: Mapping[str, Volume]  # by name
    content: Content
    checked: Measures  # what the checks of this kind of image measured
    tissue_ml: Mapping[str, float] = {}  # a ready map tells nothing of the other tissues
    repairs: Repairs = ()
    t1: Volume | None = None  # stripped and standardised

    @property
    def grey(self) -> Volume:
        return self.maps[GREY]


def segmentation(volume: Volume, kind: ScanKind, preprocessing: Preprocessing) -> Segmentation:
    """Segment a T1, stripping it first if need be, or check a ready map."""
    segmenter, methods = preprocessing.segmenter, preprocessing.methods
    if kind == "gm":
        if names := ", ".join(preprocessing.made_from_a_t1):
            raise UnusableScanError(
                f"only a grey-matter map: {names} needs a T1. Give the T1, and set "
                "inputs.ready_maps to false or pass --no-ready-maps"
            )
        grey = clamped(volume)
        check_is_a_brains_map(grey)
        return Segmentation({GREY: grey}, "gm", checked_tissue(volume))
    brain = standardised_brain(volume, methods["strip"])
    tissues: TissueMaps = import_module(SEGMENTERS[segmenter, methods[segmenter]]).segment(brain.t1)
    maps = {name: MAKERS[name](brain.t1, tissues) for name in (GREY, *preprocessing.other_maps)}
    # A FLAIR can pass for a T1 with a bright rim, until its middle class proves to lie deep.
    if (anatomy := examine(maps[GREY])) and anatomy.rise > MAX_RISE_OF_OUR_MAP:
        raise UnusableScanError(OTHER_CONTRAST)
    checked = brain.contrasts | brain.checks.defects(maps[GREY])
    return Segmentation(maps, brain.content, checked, tissues.ml, brain.repairs, brain.t1)


def ready_map(volume: Volume) -> Volume:
    """A map made elsewhere, checked and clamped to 0..1."""
    grey = clamped(volume)
    checked_tissue(volume)
    return grey
