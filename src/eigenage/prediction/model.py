"""A saved ensemble, ready to predict."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import isnan
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from eigenage.cohort.scan import IDENTITY_COLUMNS, Row
from eigenage.cohort.source import Source
from eigenage.config_file import checked
from eigenage.errors import EigenageError, UnusableScanError
from eigenage.evaluation.calibration import estimates
from eigenage.evaluation.familiarity import unfamiliar
from eigenage.imaging.files import decode_image
from eigenage.imaging.grey_matter import segmentation
from eigenage.imaging.measures import measures
from eigenage.imaging.placement import placed_brain
from eigenage.learning.card import read_card
from eigenage.learning.stored_networks import saved_members
from eigenage.prediction.inputs import PredictionInputs, rows_to_predict
from eigenage.preprocessing import VERSIONS, ScanKind, Segmenter
from eigenage.progress import with_progress
from eigenage.projection.project import project
from eigenage.storage import Record

if TYPE_CHECKING:
    from pandas import DataFrame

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
        for step in ("read", "project", self._preprocessing.segmenter):
            if card.algorithm_versions.get(step) != VERSIONS[step]:
                raise EigenageError(
                    f"{folder} needs another version of the step `{step}`. Open it with eigenage "
                    f"{card.software.get('eigenage')} or newer."
                )
        self._members = [member.eval() for member in saved_members(folder, card)]

    def predict(
        self, scans: AnyPath | Iterable[AnyPath], kind: ScanKind = "t1", **inputs: Any
    ) -> DataFrame:
        """A row for each scan in these images, tables or BIDS folders.

        `kind` says what the images are: t1 or gm. `inputs` are as under that key in a config.
        """
        from pandas import DataFrame

        paths = map(Path, [scans] if isinstance(scans, str | os.PathLike) else scans)
        rows = rows_to_predict(paths, kind, checked(PredictionInputs, inputs, "predict"))
        table = DataFrame(self.outcomes(rows), columns=list(COLUMNS))
        texts = {column: "" for column in COLUMNS if column not in NUMBERS}
        return (
            table.astype(dict.fromkeys(NUMBERS, float))
            .astype(dict.fromkeys(texts, object))
            .fillna(texts)
        )

    def outcomes(self, rows: Sequence[Row]) -> Iterator[Record]:
        """One at a time. A scan that can't be used gets its reason, and the others go on."""
        for row in with_progress(rows, "predicting: scan"):
            cells: Record = {"status": "excluded", "reason": row.reason}
            if scan := row.scan:
                cells |= {
                    "file": str(scan.source.path),
                    "age": None if isnan(scan.age) else scan.age,
                }
                try:
                    cells |= {"status": "ok"} | self._told(scan.source, scan.age)
                except UnusableScanError as error:
                    cells["reason"] = str(error)
            yield row.identity.columns() | cells

    @torch.no_grad()
    def read(self, source: Source) -> tuple[float, Record]:
        """The members' mean age for a scan, before any calibration, and the scan's measures."""
        scan = decode_image(source.read()).volume
        found = segmentation(scan, source.kind, self._preprocessing.segmenter)
        grey, views = placed_brain(found.grey, self._preprocessing), []
        for axis, channels in enumerate(self.card.experiment.channels):
            view = project(grey, axis, channels)
            images = np.array([view.full(name) for name in channels], np.float16)  # as in a study
            views.append(torch.from_numpy(images)[None, None])
        return fmean(member(views).item() for member in self._members), measures(found)

    def _told(self, source: Source, age: float) -> Record:
        predicted, measured = self.read(source)
        card, cells = self.card, estimates(self.card.calibration, predicted, age)
        ages = {"training": card.training_ages.range}
        if card.calibration.site_ages:  # part of an offset is the age bias at those ages
            ages["calibration"] = card.calibration.site_ages
        flags = unfamiliar(measured, cells | {"age": age}, ages, card.known_scans)
        return cells | {"flags": flags}
