"""Where a study keeps costly results, each under a key made of everything that it depends on.

None of these files is a Snakemake output, since Snakemake deletes outputs before it reruns a job.
"""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from eigenage.preprocessing import Preprocessing, ScanKind
from eigenage.storage import digest


@dataclass(frozen=True)
class Store:
    root: Path
    preprocessing: Preprocessing

    def map_key(self, kind: ScanKind, content: bytes) -> str:
        return digest(sha256(content).hexdigest(), kind, self.preprocessing.map_settings(kind))

    def map_path(self, map_key: str) -> Path:
        return self._scan_folder(map_key) / f"{map_key}.map.safetensors"

    def channels_path(self, map_key: str, axis: str) -> Path:
        settings = digest(self.preprocessing.channel_settings())[:12]
        return self._scan_folder(map_key) / f"{map_key}.{settings}.{axis}.safetensors"

    def gathered_folder(self, cohort_key: str) -> Path:
        return self.root / "gathered" / cohort_key

    def network_path(self, training_key: str) -> Path:
        return self.root / "networks" / f"{training_key}.safetensors"

    def _scan_folder(self, map_key: str) -> Path:
        return self.root / "scans" / map_key[:2]  # 256 folders keep each one small
