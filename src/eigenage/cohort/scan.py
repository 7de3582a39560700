"""A scan, whose it is, and the row of the cohort that it comes from."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from unicodedata import normalize

from eigenage.cohort.source import Source
from eigenage.store.files import digest

IDENTITY_COLUMNS = ("participant_id", "session", "run")
UNLISTED = "not listed"


@dataclass(frozen=True)
class Identity:
    participant_id: str
    session: str = ""
    run: str = ""
    # Set only where the cohort spells this id in several ways.
    known_as: str = ""  # the spelling that is surely the same person's
    dealt_as: str = ""  # the spelling that may be, and so decides their set

    @cached_property
    def person(self) -> str:
        """Ids that differ only in case, or in how accents are encoded, are one person."""
        return self.known_as or normalize("NFC", self.participant_id.casefold())

    @cached_property
    def key(self) -> str:
        return digest(self.person, self.session, self.run)

    def columns(self) -> dict[str, str]:
        return {column: getattr(self, column) for column in IDENTITY_COLUMNS}


@dataclass(frozen=True)
class Scan:
    identity: Identity
    age: float  # NaN if unknown, which only `predict` allows
    source: Source
    fixed_split: str | None = None
    sex: str = ""
    site: str = ""
    group: str | None = None  # None without a group column
    is_control: bool = True

    @property
    def key(self) -> str:
        return self.identity.key


def count_people(scans: Iterable[Scan]) -> int:
    return len({scan.identity.person for scan in scans})


@dataclass(frozen=True)
class Row:
    """An entry of the cohort: a scan, or the reason why it gives none."""

    line: int | None  # in the subject table, which may not list every image that was found
    identity: Identity
    scan: Scan | None = None
    reason: str = ""
    is_counted: bool = True  # towards the share left out; a repeat or a withdrawal is not
    group: str | None = None  # kept without a scan too: a patient's unusable row still counts

    def left_out(self, reason: str, is_counted: bool = True) -> Row:
        return Row(self.line, self.identity, None, reason, is_counted, self.group)

    def with_faulty_image(self, reason: str) -> Row:
        return self.left_out(f"{reason} ({self.scan.source.path})" if self.scan else reason)

    @property
    def place(self) -> str:
        return f"line {self.line}" if self.line else self.identity.participant_id


def unlisted_row(identity: Identity, table: Path) -> Row:
    """For an image whose person is not in the table, which is how users choose a subset."""
    reason = f"{UNLISTED}: {table.name} lacks this id. Letter case and leading zeros count"
    return Row(None, identity, reason=reason, is_counted=False)
