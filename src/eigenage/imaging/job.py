"""The `segment` job: a stored grey-matter map for each scan of a batch."""

from pathlib import Path

from eigenage.cohort.batches import Batch
from eigenage.cohort.scan import Source
from eigenage.errors import UnusableScanError
from eigenage.imaging.files import decode_image
from eigenage.imaging.grey_matter import grey_matter
from eigenage.imaging.stored_maps import write_map
from eigenage.progress import with_progress
from eigenage.storage import Record, stored_record, write_record
from eigenage.store import Store


def segment_batch(batch: Batch, store: Store, output: Path) -> None:
    """Record, for each scan, where its map is stored or why it has none."""
    outcomes = {}
    for key in with_progress(list(batch), "segmenting: scan"):
        try:
            outcomes[key] = _ensure_map(batch[key], store)
        except UnusableScanError as error:
            outcomes[key] = {"reason": str(error)}
    write_record(output, {"scans": outcomes})


def _ensure_map(source: Source, store: Store) -> Record:
    content = source.read()
    map_key = store.map_key(source.kind, content)
    path = store.map_path(map_key)
    if not (record := stored_record(path)):
        volume = decode_image(content).volume
        record = write_map(path, grey_matter(volume, source.kind, store.preprocessing.segmenter))
    return {"map_key": map_key, "gm_ml": record["gm_ml"], "voxels": record["voxels"]}
