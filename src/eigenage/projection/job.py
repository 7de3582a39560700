"""The `project` job: one axis's stored channels for each scan of a batch."""

from math import prod
from pathlib import Path

from eigenage.channels import AXES, Channels
from eigenage.errors import UnusableScanError
from eigenage.imaging.placement import place
from eigenage.imaging.stored_maps import read_map
from eigenage.imaging.volume import Volume
from eigenage.progress import with_progress
from eigenage.projection.project import project
from eigenage.projection.view import write_view
from eigenage.receipts import Receipt
from eigenage.storage import Record, read_record, stored_record
from eigenage.store import Store

MIN_SHARE_OF_GRID = 0.001  # an adult's grey matter fills about 0.05 of the paper's grid


def project_batch(
    segmented: Path, axis: str, channels: Channels, store: Store, receipt: Receipt
) -> None:
    """Pass on the `segment` job's outcomes, each with its box on this axis or with a reason."""
    outcomes = read_record(segmented)["scans"]
    usable = [outcome for outcome in outcomes.values() if "reason" not in outcome]
    files = []
    for outcome in with_progress(usable, f"projecting, {axis}: scan"):
        try:
            record = _ensure_channels(outcome["map_key"], axis, channels, store)
            outcome[axis] = (*record["corner"], *record["shape"])
            files.append(store.channels_path(outcome["map_key"], axis))
        except UnusableScanError as error:
            outcome["reason"] = str(error)
    receipt.write({"scans": outcomes}, files)


def _ensure_channels(map_key: str, axis: str, channels: Channels, store: Store) -> Record:
    path = store.channels_path(map_key, axis)
    record = stored_record(path)
    stored = set(record["channels"] if record else ())
    if record and stored.issuperset(channels):
        return record
    preprocessing = store.preprocessing
    grey = place(read_map(store.map_path(map_key)), preprocessing.grid, preprocessing.placement)
    _check_fills_grid(grey)
    return write_view(path, project(grey, AXES.index(axis), tuple(sorted(stored.union(channels)))))


def _check_fills_grid(grey: Volume) -> None:
    if grey.total_ml < MIN_SHARE_OF_GRID * prod(grey.full_shape) * grey.voxel_ml:
        raise UnusableScanError(
            f"too little grey matter: {grey.total_ml:.1f} ml. Check the skull stripping, and the "
            "header's voxel size"
        )
