"""`eigenage segment`: one grey-matter map."""

from pathlib import Path

from eigenage.cli.single_file import Output, naming
from eigenage.cohort.source import Source
from eigenage.gathering.flags import flags_against
from eigenage.imaging.files import Image, decode_image, write_image
from eigenage.imaging.grey_matter import segmentation
from eigenage.imaging.measures import measures
from eigenage.preprocessing import Segmenter
from eigenage.progress import say


def segment(t1: Path, output: Path, force: bool, segmenter: Segmenter) -> None:
    target = Output(output, force, ".nii.gz", ".nii")
    target.check([t1])
    with naming(t1):
        image = decode_image(Source(t1, "t1").read())
        found = segmentation(image.volume, "t1", segmenter)
    with target.writing() as draft:
        write_image(draft, Image(found.grey, image.affine))
    stripping = " The skull was stripped first." if found.content == "head" else ""
    say(f"Wrote {output}: {found.grey.total_ml:.0f} ml of grey matter.{stripping}")
    for flag in flags_against({}, measures(found)):
        say(f"Flagged: {flag.text}.")
