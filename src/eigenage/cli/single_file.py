"""What the commands that turn one file into another have in common."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from eigenage.errors import EigenageError, UnusableScanError


def check_output(output: Path, sources: Iterable[Path], *suffixes: str) -> None:
    if not output.name.endswith(suffixes):
        raise EigenageError(f"the output's name must end in {' or '.join(suffixes)}: {output}")
    if output.resolve() in (source.resolve() for source in sources):
        raise EigenageError(f"the output would overwrite the input, {output}")


@contextmanager
def converting(source: Path, output: Path, *suffixes: str) -> Iterator[None]:
    """Check the output's name before any work, and name the source in any complaint about it."""
    check_output(output, [source], *suffixes)
    try:
        yield
    except UnusableScanError as error:
        raise EigenageError(f"{source}: {error}") from None
