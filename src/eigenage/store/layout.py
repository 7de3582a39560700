"""Where a study keeps costly results, each under a key made of everything that it depends on.

None of these files is a Snakemake output, since Snakemake deletes outputs before it reruns a job.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import cast

from eigenage.config.channels import GREY
from eigenage.config.preprocessing import Content, Preprocessing, Repairs, ScanKind
from eigenage.store.files import digest, sound_record, stored_record
from eigenage.store.outcomes import Outcome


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
    def members(self) -> Path:
        return self.root / "networks"

    def inspection_key(self, image: str, kind: ScanKind) -> str:
        return f"{image}.{digest(kind, self.preprocessing.inspection_settings(kind))[:12]}"

    def inspection_path(self, inspection_key: str) -> Path:
        return self._scan_file(inspection_key, "inspection")

    def finished_inspection(self, image: str, kind: ScanKind) -> Outcome | None:
        """Its outcome, if the image was accepted and its maps are still whole."""
        record = stored_record(self.inspection_path(self.inspection_key(image, kind))) or {}
        maps = self.scan_files(record["map_key"]) if "map_key" in record else ()
        return cast(Outcome, record) if maps and all(map(stored_record, maps)) else None

    def map_key(self, image: str, content: Content, repairs: Repairs = ()) -> str:
        settings = self.preprocessing.map_settings(content)
        return f"{image}.{digest(content, settings, *repairs)[:12]}"

    def map_paths(self, map_key: str) -> dict[str, Path]:
        """By name, for each map that the study needs."""
        others = {name: f"map.{name}" for name in self.preprocessing.other_maps}
        return {
            name: self._scan_file(map_key, end) for name, end in ({GREY: "map"} | others).items()
        }

    def morphometry_path(self, map_key: str) -> Path:
        return self._scan_file(map_key, f"morphometry-{self.preprocessing.methods['template']}")

    def scan_files(self, map_key: str) -> list[Path]:
        """All that the `segment` job makes of an image that it accepts."""
        morphometry = [self.morphometry_path(map_key)] * self.preprocessing.has_morphometry
        return [*self.map_paths(map_key).values(), *morphometry]

    def grey_maps(self) -> Iterator[Path]:
        return self.scans.glob("*/[!.]*.map.safetensors")

    def channels_path(self, map_key: str, axis: str) -> Path:
        settings = digest(self.preprocessing.channel_settings())
        return self._scan_file(map_key, f"{settings[:12]}.{axis}")

    def split(self, split_key: str) -> SplitFolder:
        return SplitFolder(self.members / split_key)

    def _scan_file(self, map_key: str, suffix: str) -> Path:
        # 256 folders keep each one small.
        return self.scans / f"{map_key[:2]}/{map_key}.{suffix}.safetensors"


@dataclass(frozen=True)
class SplitFolder:
    """All that was trained on one set of training and validation data."""

    path: Path

    @property
    def scan_list(self) -> Path:
        return self.path / "seen.json"

    def images(self) -> dict[str, str] | None:
        """The keys of that data's images, by scan. None if the list is lost."""
        record = sound_record(self.scan_list)
        return record["scans"] if record else None

    def member(self, member_key: str) -> Path:
        return self.path / f"{member_key}.safetensors"

    def checkpoint(self, member_key: str) -> Path:
        return self.path / f"{member_key}.checkpoint.pt"

    def progress(self, member_key: str) -> Path:
        return self.path / f"{member_key}.progress.json"


def hash_image(content: bytes) -> str:
    return sha256(content).hexdigest()[:24]


def image_key(name: str) -> str:
    """The image's hash, from a map's key or from the name of one of a scan's stored files."""
    return name.partition(".")[0]
