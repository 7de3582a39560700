"""Errors whose message is all that a user needs to see."""

from pathlib import Path


class EigenageError(Exception):
    """Stops the command or the study. Shown without a traceback."""


class UnusableScanError(EigenageError):
    """Something is wrong with one scan or table row. A study leaves it out and goes on."""


class UnopenedScanError(UnusableScanError):
    """A scan's file is absent or forbidden, which may pass: later runs look for it again."""

    def __init__(self, reason: str, path: Path) -> None:
        super().__init__(reason)
        self.path = path  # the very file, which may be one part of its scan's source
