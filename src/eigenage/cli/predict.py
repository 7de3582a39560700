"""`eigenage predict`: a brain age for each scan."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from eigenage.cli.input_flags import input_settings
from eigenage.cli.output import Output
from eigenage.config.file import checked
from eigenage.config.preprocessing import ScanKind, Segmenter
from eigenage.errors import EigenageError
from eigenage.model.inputs import PredictionInputs, rows_to_predict
from eigenage.model.predicting import COLUMNS, Model
from eigenage.progress import say
from eigenage.store.files import Record
from eigenage.store.spreadsheet import write_csv


def predict(
    model: Path,
    scans: Sequence[Path],
    output: Path,
    force: bool,
    allow_unfamiliar: bool,
    kind: ScanKind,
    segmenter: Segmenter | None,
    **flags: Any,
) -> None:
    target = Output(output, force, ".csv")
    target.check(scans)
    saved = Model.for_a_command(model, segmenter)
    rows = rows_to_predict(
        scans, kind, checked(PredictionInputs, input_settings(**flags), "predict")
    )
    if not rows:
        raise EigenageError(f"{scans[0]} lists no scans.")
    counts: Counter[str] = Counter()
    notes: Counter[str] = Counter()
    failures = []

    def counted() -> Iterator[Record]:
        for row, cells in zip(rows, saved.table_rows(rows, allow_unfamiliar), strict=True):
            counts.update([cells["status"], *["flagged"] * bool(cells.get("flags"))])
            notes.update(filter(None, [cells.get("interval_note")]))
            if cells["status"] != "ok" and row.is_counted:
                failures.append(f"  {cells.get('file') or row.place}: {cells['reason']}")
            yield cells

    with target.writing() as draft:
        write_csv(draft, COLUMNS, counted())
        if not counts["ok"] and output.exists():
            raise _failed(f"no scan could be predicted, so {output} is left as it was.", failures)
    say(f"Wrote {output}: brain ages for {counts['ok']:,} of {len(rows):,} scans.")
    if counts["flagged"]:
        say(f"{counts['flagged']:,} are doubtful, or unlike the model's scans: see `flags`.")
    if saved.card.is_no_better_than_guessing:
        say("Caution: on its test people, this model did no better than guessing the mean age.")
    for note, count in notes.items():
        say(f"Intervals{f' of {count:,}' if count < counts['ok'] else ''}: {note}.")
    if counts["withheld"]:
        say(f"{counts['withheld']:,} ages are withheld. --allow-unfamiliar gives them anyway.")
    if failures:
        raise _failed(f"{len(failures):,} could not be predicted.", failures)


def _failed(headline: str, failures: Sequence[str]) -> EigenageError:
    return EigenageError("\n".join([headline, *failures[:5]]))
