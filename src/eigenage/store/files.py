"""How a study keeps things on disk: named by content, written atomically, with a format version."""

import hashlib
import json
import os
import secrets
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
lazy from numpy.typing import NDArray  # NumPy is too slow an import for the Snakefile
lazy from safetensors.numpy import save

from eigenage.errors import EigenageError

STUDY_FORMAT = 1
PARTIAL_FILES = f".{'[0-9a-f]' * 12}.*"  # what `partial_path` leaves if the process is killed

Record = dict[str, Any]  # any JSON object; those that cross stages have types of their own


def digest(*values: object) -> str:
    """An opaque name for JSON values that is the same on every machine."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(path)
    try:
        yield partial
        with partial.open("rb+") as file:  # or a power cut could leave zeros under the new name
            os.fsync(file)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def partial_path(path: Path) -> Path:
    return path.with_name(f".{secrets.token_hex(6)}.{path.name}")


def user_cache() -> Path:
    """It can't be written for a user with no home, as in some containers."""
    home = os.path.expanduser("~")  # noqa: PTH111 (Path's own raises for such a user)
    return Path("/", os.environ.get("XDG_CACHE_HOME") or f"{home}/.cache", "eigenage")


def write_record(path: Path, record: Record) -> None:
    with replacing(path) as partial:
        partial.write_text(_encode(record))


def read_record(path: Path) -> Record:
    if (record := sound_record(path)) is None:
        raise damaged(path)
    return record


def sound_record(path: Path) -> Record | None:
    """The record, or None if the file is missing or cut short."""
    try:
        return _decode(path.read_text(), path)
    except FileNotFoundError, ValueError:
        return None


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]], record: Mapping[str, Any]) -> None:
    """Store arrays, and a record that describes them, in one safetensors file."""
    # safetensors writes an array's memory as it lies, whatever its strides.
    contiguous = {name: array.copy(order="C") for name, array in arrays.items()}
    checksums = {name: zlib.crc32(array.data) for name, array in contiguous.items()}
    with replacing(path) as partial:
        partial.write_bytes(
            save(contiguous, {"record": _encode({**record, "checksums": checksums})})
        )


def stored_record(path: Path) -> Record | None:
    """The record of an array file, or None if the file is missing or cut short."""
    try:
        with safe_open(path, "numpy") as stored:
            return _record_and_checksums(stored, path)[0]
    except FileNotFoundError, SafetensorError:
        return None


def read_arrays(path: Path, *names: str) -> tuple[dict[str, NDArray[Any]], Record]:
    """The named arrays, or all of them, and their record."""
    try:
        with safe_open(path, "numpy") as stored:
            record, checksums = _record_and_checksums(stored, path)
            arrays = {name: stored.get_tensor(name) for name in names or stored.keys()}
    except (FileNotFoundError, SafetensorError) as error:
        raise damaged(path) from error
    if any(zlib.crc32(arrays[name].data) != checksums[name] for name in arrays.keys() & checksums):
        raise damaged(path)
    return arrays, record


def damaged(path: Path) -> EigenageError:
    """Remove a stored file. At its right size, the next run would take it for sound."""
    path.unlink(missing_ok=True)
    return EigenageError(f"{path} is missing or damaged. Run the study again to repair it.")


def _record_and_checksums(stored: Any, path: Path) -> tuple[Record, dict[str, int]]:
    """Format 1 allows a file to have no checksums."""
    record = _decode(stored.metadata()["record"], path)
    return record, record.pop("checksums", {})


def _encode(record: Record) -> str:
    return json.dumps({"format": STUDY_FORMAT, **record})


def _decode(text: str, path: Path) -> Record:
    record: Record = json.loads(text)
    if record.pop("format") > STUDY_FORMAT:
        raise EigenageError(f"{path} was written by a newer eigenage. Upgrade to open this study.")
    return record
