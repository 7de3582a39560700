"""`eigenage segment`: one grey-matter map."""

from pathlib import Path

from eigenage.cli.single_file import converting
from eigenage.cohort.source import Source
from eigenage.imaging.files import Image, decode_image, write_image
from eigenage.imaging.grey_matter import segmentation
from eigenage.preprocessing import Segmenter


def segment(t1: Path, output: Path, segmenter: Segmenter) -> None:
    with converting(t1, output, ".nii.gz", ".nii"):
        image = decode_image(Source(t1, "t1").read())
        found = segmentation(image.volume, "t1", segmenter)
    write_image(output, Image(found.grey, image.affine))
    stripping = " The skull was stripped first." if found.content == "head" else ""
    print(f"Wrote {output}: {found.grey.total_ml:.0f} ml of grey matter.{stripping}")
