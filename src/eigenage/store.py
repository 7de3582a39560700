"""Where a study keeps costly results, each under a key made of everything that it depends on.

None of these files is a Snakemake output, since Snakemake deletes outputs before it reruns a job.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from eigenage.preprocessing import Content, Preprocessing, Repairs, ScanKind
from eigenage.storage import Record, digest, stored_record


@dataclass(frozen=True)
class Store:
    root: Path
    preprocessing: Preprocessing

    @cached_property
    def scans(self) -> Path:
        return self.root / "scans"

    @property
    def gathered(self) -> Path:
        return self.root / "gathered"

    @property
    def networks(self) -> Path:
        return self.root / "networks"

    def inspection_key(self, image: str, kind: ScanKind) -> str:
        return f"{image}.{digest(kind, self.preprocessing.inspection_settings(kind))[:12]}"

    def inspection_path(self, inspection_key: str) -> Path:
        return self._scan_file(inspection_key, "inspection")

    def finished_inspection(self, image: str, kind: ScanKind) -> Record | None:
        """Its record, if the image was accepted and its map is still whole."""
        record = stored_record(self.inspection_path(self.inspection_key(image, kind)))
        has_map = record and "map_key" in record and stored_record(self.map_path(record["map_key"]))
        return record if has_map else None

    def map_key(self, image: str, content: Content, repairs: Repairs = ()) -> str:
        settings = self.preprocessing.map_settings(content)
        return f"{image}.{digest(content, settings, *repairs)[:12]}"

    def map_path(self, map_key: str) -> Path:
        return self._scan_file(map_key, "map")

    def maps(self) -> Iterator[Path]:
        return self.scans.glob("*/[!.]*.map.safetensors")

    def channels_path(self, map_key: str, axis: str) -> Path:
        settings = digest(self.preprocessing.channel_settings())
        return self._scan_file(map_key, f"{settings[:12]}.{axis}")

    def fold(self, fold_key: str) -> "FoldFolder":
        return FoldFolder(self.networks / fold_key)

    def _scan_file(self, map_key: str, suffix: str) -> Path:
        # 256 folders keep each one small.
        return self.scans / f"{map_key[:2]}/{map_key}.{suffix}.safetensors"


@dataclass(frozen=True)
class FoldFolder:
    """All that was trained on one set of training and validation data."""

    path: Path

    @property
    def seen(self) -> Path:
        """The list of that data's scans."""
        return self.path / "seen.json"

    def network(self, training_key: str) -> Path:
        return self.path / f"{training_key}.safetensors"

    def checkpoint(self, training_key: str) -> Path:
        return self.path / f"{training_key}.checkpoint.pt"

    def progress(self, training_key: str) -> Path:
        return self.path / f"{training_key}.progress.json"


def hash_image(content: bytes) -> str:
    return sha256(content).hexdigest()[:24]


def image_key(name: str) -> str:
    """The image's hash, from a map's key or from the name of one of a scan's stored files."""
    return name.partition(".")[0]
