"""The `segment` job: a stored grey-matter map and an inspection for each scan of a batch."""

import os
from pathlib import Path

from eigenage.cohort.batches import Batch
from eigenage.cohort.source import Source
from eigenage.errors import UnopenedScanError, UnusableScanError
from eigenage.imaging.files import decode_image
from eigenage.imaging.fingerprints import fingerprints
from eigenage.imaging.fsl_path import fsl_environment
from eigenage.imaging.grey_matter import segmentation
from eigenage.imaging.measures import measures
from eigenage.imaging.pictures import picture
from eigenage.imaging.stored_maps import write_map
from eigenage.inspections import write_inspection
from eigenage.progress import with_progress
from eigenage.receipts import Receipt
from eigenage.storage import Record, stored_record
from eigenage.store import Store, hash_image


def segment_batch(batch: Batch, store: Store, fsl_module: str | None, receipt: Receipt) -> None:
    """Record, for each scan, where its map is stored or why it has none."""
    if store.preprocessing.segmenter == "fsl":
        # Only now, so that the Python that FSL brings can't take the place of ours.
        os.environ.update(fsl_environment(fsl_module))
    outcomes, missed = {}, []
    files: list[Path] = []
    for key, source in with_progress(list(batch.items()), "segmenting: scan"):
        try:
            outcome = outcomes[key] = _inspected(key, source, store)
            files.append(store.inspection_path(outcome["inspection"]))
            files += [store.map_path(outcome["map_key"])] if "map_key" in outcome else []
        except UnusableScanError as error:
            outcomes[key] = {"reason": str(error)}
            if isinstance(error, UnopenedScanError):
                missed.append(error.path)
        except Exception as error:
            error.add_note(f"while segmenting {source.path}")
            raise
    receipt.write({"scans": outcomes}, files, missed)


def _inspected(key: str, source: Source, store: Store) -> Record:
    """Raises only for a file that shows nothing. An image that is refused still gets a picture."""
    content = source.read()
    image = hash_image(content)
    if record := store.finished_inspection(image, source.kind):
        return record
    decoded, grey = decode_image(content), None
    scan = decoded.volume
    record = {"inspection": store.inspection_key(image, source.kind)}
    try:
        found = segmentation(scan, source.kind, store.preprocessing.segmenter)
        grey = found.grey
        map_key = store.map_key(image, found.content, decoded.repairs + found.repairs)
        if not stored_record(store.map_path(map_key)):
            write_map(store.map_path(map_key), grey, key)
        record |= {"map_key": map_key, "content": found.content, "measures": measures(found)}
        record["fingerprints"] = fingerprints(scan, found)
    except UnusableScanError as error:
        record["reason"] = str(error)
    write_inspection(store.inspection_path(record["inspection"]), record, picture(scan, grey))
    return record
