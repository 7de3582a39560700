"""`eigenage calibrate`: a copy of a model, adapted to a new site's controls."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from eigenage.cli.input_flags import input_settings
from eigenage.cohort.people.exclusions import describe_causes
from eigenage.cohort.people.groups import check_groups, with_controls_marked
from eigenage.cohort.subjects import read_cohort
from eigenage.config.file import checked
from eigenage.config.preprocessing import Segmenter
from eigenage.config.settings import USUAL_CONTROL_GROUPS, InputSettings
from eigenage.errors import EigenageError
from eigenage.gathering.screening import screen
from eigenage.model.card import WEIGHTS, write_card
from eigenage.model.predicting import Model
from eigenage.model.site import adapted
from eigenage.progress import say


def calibrate(
    model: Path,
    controls: Path,
    output: Path,
    force: bool,
    control_group: Sequence[str] | None,
    segmenter: Segmenter | None,
    **flags: Any,
) -> None:
    if output.is_file() or any(output.glob("*")):
        raise EigenageError(f"{output} already exists. Give the new model a new or empty folder.")
    saved = Model.for_a_command(model, segmenter)
    inputs = checked(InputSettings, input_settings(**flags), "calibrate")
    reading, groups = read_cohort(controls, inputs, Path()), control_group or USUAL_CONTROL_GROUPS
    check_groups(reading.rows, reading.columns.labels, groups)
    rows = [
        row.left_out("not a control", is_counted=False)
        if row.scan and not row.scan.is_control
        else row
        for row in with_controls_marked(screen(reading.rows, []).rows, groups)
    ]
    card, rows = adapted(saved, rows, are_surely_new=force)
    output.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(saved.folder / WEIGHTS, output / WEIGHTS)
    write_card(output, card.model_copy(update={"segmenter": segmenter or card.segmenter}))

    calibration, metrics = card.calibration, card.site_metrics or {}
    say(f"Wrote {output}, from {calibration.people} controls.")
    if causes := describe_causes(rows):
        say(f"Left out:\n{causes}")
    say(f"Offset: {calibration.offset:+.2f} years. Interval: ±{calibration.half_width}.")
    say(f"\n{'':22}   MAE  mean gap  in the 90% interval")
    say(_line("before", metrics["before"]))
    say(_line("after, cross-fitted", metrics["after"]))


def _line(name: str, figures: Mapping[str, Any]) -> str:
    covered = "no interval" if figures["coverage"] is None else f"{figures['coverage']:.0%}"
    return f"{name:22}{figures['mae']:6.2f}{figures['mean_gap']:+10.2f}  {covered}"
