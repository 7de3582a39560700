"""Which of a table's columns are ours, and what the others hold."""

from collections.abc import Collection, Iterator
from pathlib import Path

from eigenage.cohort.people.groups import FEW_LABELS
from eigenage.cohort.tables.cells import Table, column_name, lacking
from eigenage.cohort.tables.values import given
from eigenage.config.settings import InputSettings

MAP_IT = "Name yours under inputs.columns in the config, or with --column {}=HEADER."
OTHER_NAMES = {"session": "session_id", "sex": "gender"}
LABEL_COLUMNS = ("split", "sex", "site", "group")


class Columns:
    """Goes through a cohort's tables, and remembers how it understood them."""

    def __init__(self, inputs: InputSettings, ours: Collection[str]) -> None:
        self._ours = ours
        self._mapped = {str(name): column_name(header) for name, header in inputs.columns.items()}
        self._headers: dict[str, None] = {}  # in order
        self.used: dict[str, str] = {}  # by header: what it is taken for
        self.labels: dict[str, set[str]] = {}  # the first few, in each column that is not ours
        self.garbled: list[str] = []  # the lines whose cells don't fit their header

    @property
    def ignored(self) -> list[str]:
        return [header for header in self._headers if header and header not in self.used]

    def use(self, header: str, purpose: str) -> None:
        self.used.setdefault(header, purpose)

    def records(self, table: Table) -> Iterator[tuple[int, dict[str, str]]]:
        """The table's records, with our columns under our names."""
        theirs = {name: self._header_of(name, table) for name in self._ours}
        table.check_unique(theirs.values())
        self._headers |= dict.fromkeys(table.header)
        found = {name: header for name, header in theirs.items() if header in table.header}
        for name, header in found.items():
            self.use(header, name)
        for header in table.header:
            if header and header not in self.used:
                self.labels.setdefault(header, set())
        return self._renamed(table, found)

    def require(self, path: Path, *names: str) -> None:
        """Refuse tables that all lack one of these columns of ours, or one that is mapped."""
        for name, header in ({name: name for name in names} | self._mapped).items():
            if header not in self._headers:
                cure = f"Correct inputs.columns.{name}." if name in self._mapped else MAP_IT
                raise lacking(path, [*self._headers], f"a column named {header}", cure.format(name))

    def _header_of(self, name: str, table: Table) -> str:
        if name in self._mapped:
            return self._mapped[name]
        return name if name in table.header else OTHER_NAMES.get(name, name)

    def _renamed(self, table: Table, found: dict[str, str]) -> Iterator[tuple[int, dict[str, str]]]:
        watched = [header for header in table.header if header in self.labels]
        replaced = set(table.header).intersection(self._mapped) - found.keys()
        for line, values in table.records():
            watched = [header for header in watched if len(self.labels[header]) <= FEW_LABELS]
            for header in watched:
                if label := given(values, header):
                    self.labels[header].add(label)
            values |= {name: values[header] for name, header in found.items()}
            for name in replaced:
                del values[name]
            yield line, values
        self.garbled += (f"{table.path}, line {line}" for line in table.garbled)
