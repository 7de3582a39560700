"""A saved ensemble, ready to predict."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import isnan
from pathlib import Path
from statistics import fmean
from typing import Any

lazy from pandas import DataFrame

from eigenage.cohort.scan import IDENTITY_COLUMNS, Row
from eigenage.cohort.source import Source
from eigenage.config.file import checked
from eigenage.config.preprocessing import ScanKind, Segmenter
from eigenage.errors import UnusableScanError
from eigenage.gathering.features import features_of_one
from eigenage.imaging.measures import measures
from eigenage.imaging.placement import placed_maps
from eigenage.imaging.reading.files import decode_image
from eigenage.imaging.tissues.segmentation import segmentation
from eigenage.model.calibration import Estimates, estimates
from eigenage.model.card import check_has_methods, read_card
from eigenage.model.familiarity import unfamiliar
from eigenage.model.inputs import PredictionInputs, rows_to_predict
from eigenage.model.weights import read_members
from eigenage.progress import with_progress
from eigenage.projection.project import view_of
from eigenage.store.files import Record
from eigenage.store.outcomes import Measures

NUMBERS = ("predicted_age", "lower", "upper", "age", "gap", "corrected_gap")
COLUMNS = (
    *(*IDENTITY_COLUMNS, *NUMBERS[:3], "status", "reason"),
    *(*NUMBERS[3:], "flags", "interval_note", "file"),
)

AnyPath = str | os.PathLike[str]


class Model:
    """`segmenter` takes the place of the one that the model was trained with."""

    def __init__(self, folder: Path, segmenter: Segmenter | None = None) -> None:
        self.folder, self.card = folder, read_card(folder)
        card = self.card
        self._preprocessing = replace(card.preprocessing, segmenter=segmenter or card.segmenter)
        check_has_methods(folder, card, self._preprocessing.segmenter)
        self._members = read_members(folder, card)

    @classmethod
    def for_a_command(cls, folder: Path, segmenter: Segmenter | None) -> Model:
        """The process is all ours. One scan is too little work for more than one thread."""
        read_card(folder).blueprint.kind.tune_process(threads=1)
        return cls(folder, segmenter)

    def predict(
        self, scans: AnyPath | Iterable[AnyPath], kind: ScanKind = "t1", **inputs: Any
    ) -> DataFrame:
        """A row for each scan in these images, tables or BIDS folders.

        `kind` says what the images are: t1 or gm. `inputs` are as under that key in a config.
        """
        paths = map(Path, [scans] if isinstance(scans, str | os.PathLike) else scans)
        rows = rows_to_predict(paths, kind, checked(PredictionInputs, inputs, "predict"))
        table = DataFrame(self.table_rows(rows), columns=list(COLUMNS))
        texts = {column: "" for column in COLUMNS if column not in NUMBERS}
        return (
            table.astype(dict.fromkeys(NUMBERS, float))
            .astype(dict.fromkeys(texts, object))
            .fillna(texts)
        )

    def table_rows(self, rows: Sequence[Row]) -> Iterator[Record]:
        """One at a time. A scan that can't be used gets its reason, and the others go on."""
        for row in with_progress(rows, "predicting: scan"):
            cells: Record = {"status": "excluded", "reason": row.reason}
            if scan := row.scan:
                cells |= {
                    "file": str(scan.source.path),
                    "age": None if isnan(scan.age) else scan.age,
                }
                try:
                    cells |= {"status": "ok", **self._estimates(scan.source, scan.age)}
                except UnusableScanError as error:
                    cells["reason"] = str(error)
            yield row.identity.columns() | cells

    def read(self, source: Source) -> tuple[float, Measures]:
        """The members' mean age for a scan, before any calibration, and the scan's measures."""
        steps = self._preprocessing
        found = segmentation(decode_image(source.read()).volume, source.kind, steps)
        placed, measured = placed_maps(found.maps, steps), measures(found)
        views = [view_of(placed, *axis, steps) for axis in enumerate(self.card.experiment.channels)]
        features = features_of_one(views, measured)
        return fmean(member.predict(features)[0] for member in self._members), measured

    def _estimates(self, source: Source, age: float) -> Estimates:
        predicted, measured = self.read(source)
        card, cells = self.card, estimates(self.card.calibration, predicted, age)
        ranges = {"training": card.training_ages.range}
        if card.calibration.site_ages:  # part of an offset is the age bias at those ages
            ranges["calibration"] = card.calibration.site_ages
        cells["flags"] = unfamiliar(measured, age, cells["predicted_age"], ranges, card.known_scans)
        return cells
