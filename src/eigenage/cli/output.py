"""The one file that `predict`, `segment` or `project` writes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from eigenage.errors import EigenageError
from eigenage.store.files import replacing, user_cache
from eigenage.store.ledger import Ledger


class Output:
    """The file named by -o. Without `force`, only an unchanged output of ours is replaced."""

    def __init__(self, path: Path, force: bool, *suffixes: str) -> None:
        if not path.name.endswith(suffixes):
            raise EigenageError(f"the output's name must end in {' or '.join(suffixes)}: {path}")
        self.path, self._force = path, force
        self._place = path.parent.resolve() / path.name

    def check(self, inputs: Iterable[Path] = ()) -> None:
        if self.path.exists() and self.path.resolve() in map(Path.resolve, inputs):
            raise EigenageError(f"the output would overwrite the input, {self.path}")
        if self.path.is_dir():
            raise EigenageError(f"{self.path} is a folder. Name a file as the output.")
        if not self._force and _ledger().in_the_way([self._place]):
            raise EigenageError(
                f"{self.path} already exists, and is not an unchanged output of eigenage. Choose "
                "another name, or pass --force to replace the file."
            )

    @contextmanager
    def writing(self) -> Iterator[Path]:
        with replacing(self.path) as draft:
            yield draft
            self.check()  # the work may have taken hours
            with suppress(OSError):  # with a read-only home, replacing it will take --force
                _ledger().note({self._place: draft})


def _ledger() -> Ledger:
    return Ledger(user_cache() / "written")
