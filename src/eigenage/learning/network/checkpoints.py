"""Saving a training as it goes and when it is told to stop, and taking it up again."""

import io
import math
import signal
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from eigenage.errors import EigenageError
from eigenage.learning.network.state import TrainingState
from eigenage.learning.plan import MemberPlan
from eigenage.progress import log
from eigenage.store.files import STUDY_FORMAT, replacing, write_record
from eigenage.store.layout import SplitFolder

SECONDS_BETWEEN_SAVES = 120
SECONDS_BETWEEN_PROGRESS_NOTES = 5
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


class Checkpoint:
    """Its folder stands for the data and its name for the settings, so it is never stale."""

    def __init__(self, plan: MemberPlan, folder: SplitFolder) -> None:
        self.plan = plan
        self.path = folder.checkpoint(plan.key)
        self.progress = folder.progress(plan.key)
        self._origin = [STUDY_FORMAT, folder.path.name, plan.key]
        self._saved, self._noted = time.monotonic(), -math.inf
        self._told_to_stop = False

    def resume(self, state: TrainingState) -> None:
        """Take up the saved state, if there is a whole one."""
        if not _is_sound_zip(self.path):
            return
        saved = torch.load(self.path, map_location="cpu", weights_only=True)
        if saved["origin"] == self._origin:
            state.load_state_dict(saved)
            log.info("%s: resuming in epoch %d", self.plan.label, len(state.curve) + 1)

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Put off SIGTERM and Ctrl-C until the next `tick`, when the state is whole."""
        previous = [signal.signal(number, self._note_signal) for number in STOP_SIGNALS]
        try:
            yield
        finally:
            for number, handler in zip(STOP_SIGNALS, previous, strict=True):
                signal.signal(number, handler)

    def tick(self, state: TrainingState) -> None:
        """Call this between steps: it saves when that is due, and stops when told to."""
        now, stopping = time.monotonic(), self._told_to_stop
        if stopping or now - self._saved >= SECONDS_BETWEEN_SAVES:
            self._save(state)
            self._saved = now
        if stopping or now - self._noted >= SECONDS_BETWEEN_PROGRESS_NOTES:
            self._note_progress(state)
            self._noted = now
        if stopping:
            raise EigenageError(
                f"{self.plan.label} was told to stop in epoch {len(state.curve) + 1}. It is "
                "saved, and goes on from there when it is next run."
            )

    def _note_signal(self, *_: object) -> None:
        self._told_to_stop = True

    def _save(self, state: TrainingState) -> None:
        content = io.BytesIO()  # torch's own file writer hides why a write failed
        torch.save(state.state_dict() | {"origin": self._origin}, content)
        with replacing(self.path) as partial:
            partial.write_bytes(content.getbuffer())

    def _note_progress(self, state: TrainingState) -> None:
        done, epochs = len(state.curve), state.schedule.epochs
        left = state.curve[-1]["seconds"] / done * (epochs - done) if done else None
        write_record(self.progress, {"epoch": done + 1, "of": epochs, "seconds_left": left})


def _is_sound_zip(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except FileNotFoundError, zipfile.BadZipFile:
        return False
