"""The `project` job: one axis's stored channels for each scan of a batch."""

from pathlib import Path

from eigenage.channels import AXES, Channels
from eigenage.errors import UnusableScanError
from eigenage.imaging.placement import placed_brain
from eigenage.imaging.stored_maps import read_map
from eigenage.progress import with_progress
from eigenage.projection.project import project
from eigenage.projection.view import write_view
from eigenage.receipts import Receipt
from eigenage.storage import Record, read_record, stored_record
from eigenage.store import Store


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
    grey = placed_brain(read_map(store.map_path(map_key)), store.preprocessing)
    return write_view(path, project(grey, AXES.index(axis), tuple(sorted(stored.union(channels)))))
