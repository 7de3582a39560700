"""`eigenage segment` and `project`: one stage, for one scan."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from eigenage.cli.output import Output
from eigenage.cohort.source import Source
from eigenage.config.channels import AXES, GREY, parse_channels
from eigenage.config.preprocessing import PAPER_GRID, Preprocessing, Segmenter
from eigenage.errors import EigenageError, UnusableScanError
from eigenage.gathering.flags import flags_against
from eigenage.imaging.measures import measures
from eigenage.imaging.placement import place
from eigenage.imaging.reading.files import Image, decode_image, write_image
from eigenage.imaging.tissues.segmentation import ready_map, segmentation
from eigenage.progress import say
from eigenage.projection.project import view_of


def segment(t1: Path, output: Path, force: bool, segmenter: Segmenter) -> None:
    target = Output(output, force, ".nii.gz", ".nii")
    target.check([t1])
    with _naming(t1):
        image = decode_image(Source(t1, "t1").read())
        found = segmentation(image.volume, "t1", Preprocessing(segmenter))
    with target.writing() as draft:
        write_image(draft, Image(found.grey, image.affine))
    stripping = " The skull was stripped first." if found.content == "head" else ""
    say(f"Wrote {output}: {found.grey.total_ml:.0f} ml of grey matter.{stripping}")
    for flag in flags_against({}, measures(found)):
        say(f"Flagged: {flag.text}.")


def project(gm: Path, output: Path, force: bool, channels: str) -> None:
    names = parse_channels(channels)
    target = Output(output, force, ".npz")
    target.check([gm])
    with _naming(gm):
        grey = place(ready_map(decode_image(Source(gm, "gm").read()).volume), PAPER_GRID)
    views = (view_of({GREY: grey}, axis, names, Preprocessing()) for axis in range(len(AXES)))
    stacks = [np.stack([view.full(name) for name in names]) for view in views]
    with target.writing() as draft:
        np.savez(draft, allow_pickle=False, **dict(zip(AXES, stacks, strict=True)))
    say(f"Wrote {output}: {', '.join(names)} for each of {', '.join(AXES)}.")


@contextmanager
def _naming(source: Path) -> Iterator[None]:
    """Name the source in any complaint about it."""
    try:
        yield
    except UnusableScanError as error:
        raise EigenageError(f"{source}: {error}") from None
