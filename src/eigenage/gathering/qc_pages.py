"""qc.html: slices of each excluded or flagged scan, worst first, and of a sample of the rest."""

from base64 import b64encode
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from eigenage.cohort.scan import Row
from eigenage.gathering.flags import Flag
from eigenage.gathering.screening import Screening
from eigenage.imaging.stored import read_picture
from eigenage.store.layout import Store
from eigenage.store.pages import write_page

PANELS_A_PAGE = 200
SAMPLE = 24


class Panel(NamedTuple):
    row: Row
    verdict: str  # excluded, flagged or ok
    notes: list[str]
    inspection: Path | None

    @property
    def picture(self) -> str | None:
        return b64encode(read_picture(self.inspection)).decode() if self.inspection else None


def write_pages(
    first: Path, screening: Screening, flags: Mapping[str, list[Flag]], store: Store
) -> list[Path]:
    """Further pages lie beside the first, so that each opens at once however many there are."""

    def panel(row: Row, verdict: str, notes: list[str]) -> Panel:
        inspection = screening.outcomes[row.identity.key].get("inspection")
        return Panel(row, verdict, notes, store.inspection_path(inspection) if inspection else None)

    usable = {row.scan.key: row for row in screening.rows if row.scan}
    faulty = (row for row in screening.rows if not row.scan and row.is_counted)
    excluded = [panel(row, "excluded", [row.reason]) for row in faulty]
    flagged = [
        panel(usable[key], "flagged", [flag.text for flag in flags[key]])
        for key in sorted(flags, key=lambda key: (-flags[key][0].distance, key))
    ]
    sample = [panel(usable[key], "ok", []) for key in sorted(usable.keys() - flags)[:SAMPLE]]
    # Rows with nothing to look at come last.
    panels = (
        [c for c in excluded if c.inspection] + flagged + [c for c in excluded if not c.inspection]
    )

    starts = range(0, max(len(panels), 1), PANELS_A_PAGE)
    paths = [first, *(first.with_stem(f"{first.stem}-{n + 1}") for n in range(1, len(starts)))]
    counts = Counter(used=len(usable), flagged=len(flagged), excluded=len(excluded))
    counts["set_aside"] = len(screening.rows) - len(usable) - len(excluded)
    for path, start in zip(paths, starts, strict=True):
        shown = {"panels": panels[start : start + PANELS_A_PAGE], "sample": [] if start else sample}
        write_page(path, "qc.html", counts=counts, pages=paths, current=path, **shown)
    return paths
