"""The `segment` job: a stored grey-matter map for each scan of a batch."""

import os

from eigenage.cohort.batches import Batch
from eigenage.cohort.scan import Source
from eigenage.errors import UnopenedScanError, UnusableScanError
from eigenage.imaging.files import decode_image
from eigenage.imaging.fsl_path import fsl_environment
from eigenage.imaging.grey_matter import grey_matter
from eigenage.imaging.stored_maps import write_map
from eigenage.progress import with_progress
from eigenage.receipts import Receipt
from eigenage.storage import Record, stored_record
from eigenage.store import Store


def segment_batch(batch: Batch, store: Store, fsl_module: str | None, receipt: Receipt) -> None:
    """Record, for each scan, where its map is stored or why it has none."""
    if store.preprocessing.segmenter == "fsl":
        # Only now, so that the Python that FSL brings can't take the place of ours.
        os.environ.update(fsl_environment(fsl_module))
    outcomes, maps, missed = {}, [], []
    for key, source in with_progress(list(batch.items()), "segmenting: scan"):
        try:
            outcomes[key] = _ensure_map(key, source, store)
            maps.append(store.map_path(outcomes[key]["map_key"]))
        except UnusableScanError as error:
            outcomes[key] = {"reason": str(error)}
            if isinstance(error, UnopenedScanError):
                missed.append(source.path)
        except Exception as error:
            error.add_note(f"while segmenting {source.path}")
            raise
    receipt.write({"scans": outcomes}, maps, missed)


def _ensure_map(key: str, source: Source, store: Store) -> Record:
    content = source.read()
    map_key = store.map_key(source.kind, content)
    path = store.map_path(map_key)
    if not (record := stored_record(path)):
        volume, segmenter = decode_image(content).volume, store.preprocessing.segmenter
        record = write_map(path, grey_matter(volume, source.kind, segmenter), key)
    return {"map_key": map_key, "gm_ml": record["gm_ml"], "voxels": record["voxels"]}
