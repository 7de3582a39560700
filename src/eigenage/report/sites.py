"""How far the sites' gaps differ at equal ages, and whether the cohort can tell."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from eigenage.evaluation.ensemble import Prediction
from eigenage.report.patients import firsts
from eigenage.report.subgroups import by_label
from eigenage.store.files import Record

# Of the variance in age. Past it, a model learns more of age from the site than within any site.
ENTANGLED_OVER = 0.5


class SiteEffects(NamedTuple):
    rows: list[Record]  # each site's offset from the mean of all sites, with its 95% interval
    age_share: float  # of the variance in age, that which lies between sites

    @property
    def is_entangled(self) -> bool:
        return self.age_share > ENTANGLED_OVER

    @property
    def spread(self) -> float:
        return float(np.ptp([row["offset"] for row in self.rows]))


def site_effects(tested: Sequence[Prediction]) -> SiteEffects | None:
    """Least squares of the gap on site and age, with HC3 errors, for one scan of each person."""
    in_cells = by_label(tested, lambda scan: scan.site)  # as in the table of errors by site
    cells = {name: firsts(cell) for name, cell in in_cells.items()}
    if len(cells) < 2:
        return None
    everyone = [each for cell in cells.values() for each in cell]
    ages, gaps = np.array([(each.scan.age, each.estimates["gap"]) for each in everyone]).T
    sites = np.repeat(np.eye(len(cells)), list(map(len, cells.values())), axis=0)
    ages -= ages.mean()
    between = sites @ (ages @ sites / sites.sum(axis=0))

    solver = np.linalg.pinv(design := np.column_stack([sites, ages]))
    leverages = np.einsum("ij,ji->i", design, solver)
    residuals = (gaps - design @ (solver @ gaps)) / (1 - leverages).clip(min=1e-6)
    contrasts = solver[:-1] - solver[:-1].mean(axis=0)
    margins = stdtrit(len(gaps) - design.shape[1], 0.975) * np.linalg.norm(
        contrasts * residuals, axis=1
    )
    rows: list[Record] = [
        {"name": name, "offset": offset, "low": offset - margin, "high": offset + margin}
        for name, offset, margin in zip(cells, contrasts @ gaps, margins, strict=True)
    ]
    return SiteEffects(rows, float(between @ between / (ages @ ages or 1)))
