"""Array files whose arrays, all of one type and shape, are each deflated."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from eigenage.store.files import Record, damaged, read_arrays, write_arrays


def write_compressed(path: Path, arrays: Mapping[str, NDArray[Any]], record: Record) -> Record:
    """Returns the record as stored, with the arrays' `dtype` and `shape`."""
    first = next(iter(arrays.values()))
    record = record | {"dtype": first.dtype.name, "shape": first.shape}
    deflated = {
        name: np.frombuffer(isal_zlib.compress(array.tobytes()), np.uint8)
        for name, array in arrays.items()
    }
    write_arrays(path, deflated, record)
    return record


def read_compressed(path: Path, *names: str) -> tuple[dict[str, NDArray[Any]], Record]:
    deflated, record = read_arrays(path, *names)
    try:
        contents = {name: isal_zlib.decompress(array.data) for name, array in deflated.items()}
    except isal_zlib.error as error:  # type: ignore[misc]
        raise damaged(path) from error
    return {
        name: np.frombuffer(content, record["dtype"]).reshape(record["shape"])
        for name, content in contents.items()
    }, record
