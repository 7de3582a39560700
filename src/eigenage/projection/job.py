"""The `project` job: one axis's stored channels for each scan of a batch."""

from math import prod
from pathlib import Path

from eigenage.channels import ALL_CHANNELS, AXES
from eigenage.errors import UnusableScanError
from eigenage.imaging.placement import place
from eigenage.imaging.stored_maps import read_map
from eigenage.imaging.volume import Volume
from eigenage.progress import with_progress
from eigenage.projection.project import project
from eigenage.projection.view import write_view
from eigenage.storage import read_record, stored_record, write_record
from eigenage.store import Store

MIN_SHARE_OF_GRID = 0.001  # an adult's grey matter fills about 0.05 of the paper's grid


def project_batch(segmented: Path, axis: str, store: Store, output: Path) -> None:
    """Pass on the outcomes of the `segment` job, with a reason added where projection fails."""
    outcomes = read_record(segmented)["scans"]
    usable = [outcome for outcome in outcomes.values() if "reason" not in outcome]
    for outcome in with_progress(usable, f"projecting, {axis}: scan"):
        try:
            _ensure_channels(outcome["map_key"], axis, store)
        except UnusableScanError as error:
            outcome["reason"] = str(error)
    write_record(output, {"scans": outcomes})


def _ensure_channels(map_key: str, axis: str, store: Store) -> None:
    path = store.channels_path(map_key, axis)
    if not stored_record(path):
        grey = place(read_map(store.map_path(map_key)), store.preprocessing.grid)
        _check_fills_grid(grey)
        # All channels cost little more than two, and then no new experiment needs this job again.
        write_view(path, project(grey, AXES.index(axis), ALL_CHANNELS))


def _check_fills_grid(grey: Volume) -> None:
    if grey.total_ml < MIN_SHARE_OF_GRID * prod(grey.full_shape) * grey.voxel_ml:
        raise UnusableScanError(
            f"too little grey matter: {grey.total_ml:.1f} ml. Check the skull stripping, and the "
            "header's voxel size"
        )
