"""How a study keeps things on disk: named by content, written atomically, with a format version."""

from __future__ import annotations

import hashlib
import json
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from eigenage.errors import EigenageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

STUDY_FORMAT = 1
PARTIAL_FILES = ".*"  # what `replacing` leaves behind if the process is killed

Record = dict[str, Any]


def digest(*values: object) -> str:
    """An opaque name for JSON values that is the same on every machine."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(6)}.{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_record(path: Path, record: Record) -> None:
    with replacing(path) as partial:
        partial.write_text(_encode(record))


def read_record(path: Path) -> Record:
    return _decode(path.read_text(), path)


def sound_record(path: Path) -> Record | None:
    """The record, or None if the file is missing or cut short."""
    try:
        return read_record(path)
    except (FileNotFoundError, ValueError):
        return None


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]], record: Record) -> None:
    """Store arrays, and a record that describes them, in one safetensors file."""
    from safetensors.numpy import save  # NumPy is too slow an import for the Snakefile

    # safetensors writes an array's memory as it lies, whatever its strides.
    contiguous = {name: array.copy(order="C") for name, array in arrays.items()}
    with replacing(path) as partial:
        partial.write_bytes(save(contiguous, {"record": _encode(record)}))


def stored_record(path: Path) -> Record | None:
    """The record of an array file, or None if the file is missing or cut short."""
    try:
        with safe_open(path, "numpy") as stored:
            return _decode(stored.metadata()["record"], path)
    except (FileNotFoundError, SafetensorError):
        return None


def read_arrays(path: Path, *names: str) -> tuple[dict[str, NDArray[Any]], Record]:
    """The named arrays, or all of them, and their record."""
    try:
        with safe_open(path, "numpy") as stored:
            record = _decode(stored.metadata()["record"], path)
            return {name: stored.get_tensor(name) for name in names or stored.keys()}, record
    except (FileNotFoundError, SafetensorError) as error:
        raise damaged(path) from error


def damaged(path: Path) -> EigenageError:
    return EigenageError(f"{path} is missing or damaged. Run the study again to repair it.")


def _encode(record: Record) -> str:
    return json.dumps({"format": STUDY_FORMAT, **record})


def _decode(text: str, path: Path) -> Record:
    record: Record = json.loads(text)
    if record.pop("format") > STUDY_FORMAT:
        raise EigenageError(f"{path} was written by a newer eigenage. Upgrade to open this study.")
    return record
