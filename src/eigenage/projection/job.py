"""The `project` job: one axis's stored channels for each scan of a batch."""

from pathlib import Path

from eigenage.config.channels import AXES, Axis, Channels, map_and_channel
from eigenage.errors import UnusableScanError
from eigenage.imaging.placement import placed_maps
from eigenage.imaging.stored import read_map
from eigenage.progress import with_progress
from eigenage.projection.project import view_of
from eigenage.projection.view import write_view
from eigenage.store.files import Record, stored_record
from eigenage.store.layout import Store
from eigenage.store.outcomes import read_outcomes
from eigenage.store.receipts import Receipt


def project_batch(
    segmented: Path, axis: Axis, channels: Channels, store: Store, receipt: Receipt
) -> None:
    """Pass on the `segment` job's outcomes, each with its box on this axis or with a reason."""
    outcomes = read_outcomes(segmented)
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


def _ensure_channels(map_key: str, axis: Axis, channels: Channels, store: Store) -> Record:
    path = store.channels_path(map_key, axis)
    record = stored_record(path)
    stored = set(record["channels"] if record else ())
    if record and stored.issuperset(channels):
        return record
    maps = {name: read_map(file) for name, file in store.map_paths(map_key).items()}
    kept = {channel for channel in stored if map_and_channel(channel)[0] in maps}
    placed, channels = placed_maps(maps, store.preprocessing), tuple(sorted(kept.union(channels)))
    return write_view(path, view_of(placed, AXES.index(axis), channels, store.preprocessing))
