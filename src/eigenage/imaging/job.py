"""The `segment` job: stored maps and an inspection for each scan of a batch."""

import os
from pathlib import Path

from eigenage.cohort.batches import Batch
from eigenage.cohort.source import Source
from eigenage.errors import UnopenedScanError, UnusableScanError
from eigenage.imaging.inspection import Inspection
from eigenage.imaging.measures import fingerprints
from eigenage.imaging.pictures import picture
from eigenage.imaging.reading.files import decode_image
from eigenage.imaging.stored import write_inspection, write_map, write_morphometry
from eigenage.imaging.tissues.fsl_path import fsl_environment
from eigenage.progress import with_progress
from eigenage.store.files import stored_record
from eigenage.store.layout import Store, hash_image
from eigenage.store.outcomes import Outcome
from eigenage.store.receipts import Receipt


def segment_batch(batch: Batch, store: Store, fsl_module: str | None, receipt: Receipt) -> None:
    """Record, for each scan, where its maps are stored or why it has none."""
    if store.preprocessing.segmenter == "fsl":
        # Only now, so that the Python that FSL brings can't take the place of ours.
        os.environ.update(fsl_environment(fsl_module))
    outcomes: dict[str, Outcome] = {}
    missed: list[Path] = []
    files: list[Path] = []
    for key, source in with_progress(list(batch.items()), "segmenting: scan"):
        try:
            outcome = outcomes[key] = _inspected(key, source, store)
            files.append(store.inspection_path(outcome["inspection"]))
            files += store.scan_files(outcome["map_key"]) if "map_key" in outcome else []
        except UnusableScanError as error:
            outcomes[key] = {"reason": str(error)}
            if isinstance(error, UnopenedScanError):
                missed.append(error.path)
        except Exception as error:
            error.add_note(f"while segmenting {source.path}")
            raise
    receipt.write({"scans": outcomes}, files, missed)


def _inspected(key: str, source: Source, store: Store) -> Outcome:
    """Raises only for a file that shows nothing. An image that is refused still gets a picture."""
    content = source.read()
    image = hash_image(content)
    if finished := store.finished_inspection(image, source.kind):
        return finished
    decoded, grey = decode_image(content), None
    scan, outcome = decoded.volume, Outcome(inspection=store.inspection_key(image, source.kind))
    try:
        inspection = Inspection(scan, source.kind, store.preprocessing)
        found, grey = inspection.found, inspection.found.grey
        map_key = store.map_key(image, found.content, decoded.repairs + found.repairs)
        for name, path in store.map_paths(map_key).items():
            if not stored_record(path):
                write_map(path, found.maps[name], key)
        path = store.morphometry_path(map_key)
        if store.preprocessing.has_morphometry and not stored_record(path):
            write_morphometry(path, inspection.morphometry())
        outcome |= {"map_key": map_key, "content": found.content, "measures": inspection.measures}
        outcome |= {"traits": inspection.traits, "fingerprints": fingerprints(scan, found)}
        if folds := inspection.folds():
            outcome["folds"] = folds
    except UnusableScanError as error:
        outcome["reason"] = str(error)
    write_inspection(store.inspection_path(outcome["inspection"]), outcome, picture(scan, grey))
    return outcome
