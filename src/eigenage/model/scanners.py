"""Which scanners a model knows, and whether a scan is like one of theirs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
lazy from scipy.special import fdtri

from eigenage.cohort.scan import Scan, count_people
from eigenage.gathering.screening import are_in_a_templates_space
from eigenage.imaging.registration.template import Template
from eigenage.model.calibration import first_scans
from eigenage.model.card import Scanner
from eigenage.privacy import with_small_cells_merged
from eigenage.store.outcomes import Traits

UNFAMILIAR = "unlike the scanners that the model knows"
OWN_SCANS_KEPT = 0.995  # if their signatures are normal
# A few people can't show how a site's scans vary, so the usual spread counts as so many more.
USUAL_SPREAD_PEOPLE = 20


def known_scanners(
    scans: Sequence[Scan], traits: Mapping[str, Traits], template: Template
) -> list[Scanner]:
    """One for each site, and one for all very small sites. `traits` are by scan key."""
    by_site = defaultdict(list)
    for scan in scans:
        by_site[scan.site].append(scan)
    sites = with_small_cells_merged(dict(sorted(by_site.items())), count_people).values()
    return [_scanner([traits[site[n].key] for n in first_scans(site)], template) for site in sites]


def recognised(traits: Traits, scanners: Sequence[Scanner]) -> Scanner | None:
    """The newest of these scanners that the scan is like."""
    return next((s for s in reversed(scanners) if distance(traits, s) <= s.limit), None)


def distance(traits: Traits, scanner: Scanner) -> float:
    if are_in_a_templates_space([traits]) and not scanner.has_a_templates_box:
        return np.inf
    if scanner.is_in_a_templates_space and not traits["has_a_templates_box"]:
        return np.inf
    apart = np.subtract(traits["signature"], scanner.mean)
    return float(np.sqrt(apart @ np.linalg.solve(scanner.covariance, apart)))


def _scanner(people: Sequence[Traits], template: Template) -> Scanner:
    signatures = np.array([traits["signature"] for traits in people])
    apart = signatures - signatures.mean(axis=0)
    # With the variance of a signature's rounding, so that the matrix always has an inverse.
    usual = template.signature_covariance + 1e-6 * np.eye(apart.shape[1])
    scatter = apart.T @ apart + USUAL_SPREAD_PEOPLE * usual
    freedom = len(people) - 1 + USUAL_SPREAD_PEOPLE
    return Scanner(
        people=len(people),
        mean=signatures.mean(axis=0).round(3).tolist(),
        covariance=(scatter / freedom).round(8).tolist(),
        limit=round(_limit(len(people), freedom, apart.shape[1]), 2),
        has_a_templates_box=any(traits["has_a_templates_box"] for traits in people),
        is_in_a_templates_space=are_in_a_templates_space(people),
    )


def _limit(people: int, freedom: int, regions: int) -> float:
    """Hotelling's prediction region, which is wider when it rests on few people."""
    left = freedom - regions + 1
    squared = regions * freedom / left * fdtri(regions, left, OWN_SCANS_KEPT)
    return float(np.sqrt(squared * (1 + 1 / people)))
