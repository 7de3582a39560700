"""What was learnt from looking at one image: a record of its measures, and a picture."""

from pathlib import Path

from eigenage.storage import Record, read_arrays, write_arrays


def write_inspection(path: Path, record: Record, picture: bytes) -> None:
    import numpy as np  # too slow an import for `prune`

    write_arrays(path, {"picture": np.frombuffer(picture, np.uint8)}, record)


def read_picture(path: Path) -> bytes:
    return read_arrays(path, "picture")[0]["picture"].tobytes()
