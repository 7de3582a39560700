"""The scans to predict: images, tables and folders, in the order given."""

import re
from collections.abc import Iterable
from math import nan
from pathlib import Path

from eigenage.cohort.formats.archives import ARCHIVE_NAME, UnpackedArchive, ZippedArchive
from eigenage.cohort.scan import Identity, Row, Scan
from eigenage.cohort.source import Source
from eigenage.cohort.subjects import read_subjects
from eigenage.config.preprocessing import ScanKind
from eigenage.config.settings import InputSettings

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xls")


class PredictionInputs(InputSettings):
    @property
    def is_for_training(self) -> bool:
        return False


def rows_to_predict(paths: Iterable[Path], kind: ScanKind, inputs: PredictionInputs) -> list[Row]:
    """`kind` is that of the images that are named one by one."""
    rows = []
    for path in paths:
        if named := ARCHIVE_NAME.fullmatch(path.name):
            archive = ZippedArchive if named[4] else UnpackedArchive
            source = archive(path, "gm" if inputs.ready_maps else "t1")
            rows.append(_row(Identity(named[1], named[3]), source))
        elif path.is_dir() or path.suffix.lower() in TABLE_SUFFIXES:
            rows += read_subjects(path, inputs, Path())
        else:
            name = re.sub(
                r"(\.nii|\.mg[hz]|\.hdr|\.img)?(\.gz)?$", "", path.name, flags=re.IGNORECASE
            )
            rows.append(_row(Identity(name), Source(path, kind)))
    return rows


def _row(identity: Identity, source: Source) -> Row:
    return Row(None, identity, Scan(identity, nan, source))
