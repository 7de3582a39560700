"""A saved ensemble, ready to predict."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import isnan
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits
lazy from pandas import DataFrame

from eigenage.cohort.scan import IDENTITY_COLUMNS, Row
from eigenage.cohort.source import Source
from eigenage.config.file import checked
from eigenage.config.preprocessing import ScanKind, Segmenter
from eigenage.errors import UnusableScanError
from eigenage.gathering.features import features_of_one
from eigenage.imaging.inspection import Inspection
from eigenage.imaging.placement import placed_maps
from eigenage.imaging.reading.files import decode_image
from eigenage.model.calibration import estimates, for_a_new_site, without_an_interval
from eigenage.model.card import check_has_methods, model_folder, read_card
from eigenage.model.familiarity import unusual
from eigenage.model.inputs import PredictionInputs, rows_to_predict
from eigenage.model.scanners import UNFAMILIAR, recognised
from eigenage.model.weights import read_members
from eigenage.progress import with_progress
from eigenage.projection.project import view_of
from eigenage.store.files import Record
from eigenage.store.outcomes import Measures, Traits

NUMBERS = ("predicted_age", "lower", "upper", "age", "gap", "corrected_gap")
COLUMNS = (
    *(*IDENTITY_COLUMNS, *NUMBERS[:3], "status", "reason"),
    *(*NUMBERS[3:], "flags", "interval_note", "file"),
)
WITHHELD = (
    "unfamiliar scanner: a network's age can be far off on such a scan. Use a morphometry "
    "model such as `starter`, or run `eigenage calibrate` on controls from this scanner"
)
AN_EARLIER_SCANNER = "like an earlier scanner of the model, so the last site's offset is not added"

AnyPath = str | os.PathLike[str]


class Reading(NamedTuple):
    predicted: float  # the members' mean age, before any calibration
    measures: Measures
    traits: Traits


class Model:
    """`segmenter` takes the place of the one that the model was trained with."""

    def __init__(self, folder: Path, segmenter: Segmenter | None = None) -> None:
        self.folder = folder = model_folder(folder)
        self.card = card = read_card(folder)
        self._preprocessing = replace(card.preprocessing, segmenter=segmenter or card.segmenter)
        check_has_methods(folder, card, self._preprocessing.segmenter)
        self._members = read_members(folder, card)

    @classmethod
    def for_a_command(cls, folder: Path, segmenter: Segmenter | None) -> Model:
        """The process is all ours. One scan is too little work for more than one thread."""
        read_card(model_folder(folder)).blueprint.kind.tune_process(threads=1)
        return cls(folder, segmenter)

    def predict(
        self,
        scans: AnyPath | Iterable[AnyPath],
        kind: ScanKind = "t1",
        *,
        allow_unfamiliar: bool = False,
        **inputs: Any,
    ) -> DataFrame:
        """A row for each scan in these images, tables or BIDS folders.

        `kind` says what the images are: t1 or gm. `allow_unfamiliar` gives the ages that the model
        would withhold, with no interval. `inputs` are as under that key in a config.
        """
        paths = map(Path, [scans] if isinstance(scans, str | os.PathLike) else scans)
        rows = rows_to_predict(paths, kind, checked(PredictionInputs, inputs, "predict"))
        table = DataFrame(self.table_rows(rows, allow_unfamiliar), columns=list(COLUMNS))
        texts = {column: "" for column in COLUMNS if column not in NUMBERS}
        return (
            table.astype(dict.fromkeys(NUMBERS, float))
            .astype(dict.fromkeys(texts, object))
            .fillna(texts)
        )

    def table_rows(self, rows: Sequence[Row], allow_unfamiliar: bool) -> Iterator[Record]:
        """One at a time. A scan that can't be used gets its reason, and the others go on."""
        for row in with_progress(rows, "predicting: scan"):
            cells: Record = {"status": "excluded", "reason": row.reason}
            if scan := row.scan:
                cells |= {
                    "file": str(scan.source.path),
                    "age": None if isnan(scan.age) else scan.age,
                }
                try:
                    cells |= self.answer(self.read(scan.source), scan.age, allow_unfamiliar)
                except UnusableScanError as error:
                    cells["reason"] = str(error)
            yield row.identity.columns() | cells

    def read(self, source: Source) -> Reading:
        # As in a study, and to the last digit. On a busy machine, more threads only wait.
        with threadpool_limits(1, "blas"):
            return self._read(source)

    def _read(self, source: Source) -> Reading:
        steps, channels = self._preprocessing, self.card.experiment.channels
        inspection = Inspection(decode_image(source.read()).volume, source.kind, steps)
        views = []
        if any(channels):
            placed = placed_maps(inspection.found.maps, steps)
            views = [view_of(placed, *axis, steps) for axis in enumerate(channels)]
        morphometry = inspection.morphometry() if steps.has_morphometry else None
        features = features_of_one(views, inspection.measures, morphometry)
        predicted = fmean(member.predict(features)[0] for member in self._members)
        return Reading(predicted, inspection.measures, inspection.traits)

    def answer(self, reading: Reading, age: float, allow_unfamiliar: bool) -> Record:
        """The cells of a scan's row. An unknown age is NaN."""
        card, scanner = self.card, recognised(reading.traits, self.card.scanners)
        calibration = (scanner and scanner.calibration) or card.calibration
        ranges = {"training": card.training_ages.range}
        if calibration.site_ages:  # part of an offset is the age bias at those ages
            ranges["calibration"] = calibration.site_ages
        ages = age, reading.predicted + calibration.offset
        flags = unusual(reading.measures, *ages, ranges, card.known_scans)
        if scanner:
            flags += [AN_EARLIER_SCANNER] * bool(scanner.calibration)
        elif card.blueprint.kind.holds_on_other_scanners:
            calibration = for_a_new_site(calibration)
        elif card.scanners and not allow_unfamiliar:
            return {"status": "withheld", "reason": WITHHELD}
        elif card.scanners or flags:
            calibration = without_an_interval(calibration, "the scan is unlike the model's own")
        flags += [UNFAMILIAR] * bool(card.scanners and not scanner)
        cells = estimates(calibration, reading.predicted, age)
        return {"status": "ok", **cells, "flags": "; ".join(flags)}
