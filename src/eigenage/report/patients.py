"""Each other group's gap against the test controls', adjusted for age, sex and site."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
lazy from scipy.special import stdtr, stdtrit

from eigenage.cohort.people.groups import is_control_label
from eigenage.evaluation.ensemble import Prediction
from eigenage.evaluation.statistics import holm
from eigenage.imaging.volume import Doubles
from eigenage.model.calibration import first_scans
from eigenage.privacy import is_enough
from eigenage.store.files import Record

LABELS = ("sex", "site")


def group_differences(
    controls: Sequence[Prediction], others: Sequence[Prediction], control_groups: Sequence[str]
) -> list[Record]:
    """One scan a person. A row has no `difference` if the group's effect can't be told apart."""
    controls, groups = firsts(controls), defaultdict(list)
    # Someone who was a control at first counts from their first scan as a patient.
    patients = [p for p in others if not is_control_label(p.scan.group or "", control_groups)]
    for each in firsts(patients):
        groups[each.scan.group or "not given"].append(each)
    rows: list[Record] = [
        {"name": name, "people": len(group)} | _adjusted_difference(controls, group)
        for name, group in sorted(groups.items())
        if is_enough(min(len(controls), len(group)))
    ]
    tested = [row for row in rows if "p" in row]
    for row, p_holm in zip(tested, holm([row["p"] for row in tested]), strict=True):
        row["p_holm"] = p_holm
    return rows


def covariate_names(everyone: Sequence[Prediction]) -> list[str]:
    """A label that everyone shares adjusts for nothing."""
    varying = [name for name in LABELS if len({getattr(p.scan, name) for p in everyone}) > 1]
    return ["age", "its square", *varying]


def firsts(predictions: Sequence[Prediction]) -> list[Prediction]:
    return [predictions[n] for n in first_scans([each.scan for each in predictions])]


def _adjusted_difference(controls: Sequence[Prediction], group: Sequence[Prediction]) -> Record:
    """Least squares, with HC3 errors: patients' gaps often vary more than controls'."""
    everyone = [*controls, *group]
    gaps = np.array([each.estimates["gap"] for each in everyone])
    is_in_group = (np.arange(len(everyone)) >= len(controls)).astype(float)
    design = np.column_stack([is_in_group, _covariates(everyone)])
    rank = np.linalg.matrix_rank(design)
    if rank == np.linalg.matrix_rank(design[:, 1:]) or rank >= len(everyone) - 1:
        return {}
    solver = np.linalg.pinv(design, rtol=1e-10)
    # Where groups barely share a site, the difference rests on the few people who do.
    people_in_effect = np.sum(solver[0] ** 2) ** 2 / np.sum(solver[0] ** 4)
    if not is_enough(people_in_effect + 1):
        return {}
    coefficients, leverages = solver @ gaps, np.einsum("ij,ji->i", design, solver)
    residuals = (gaps - design @ coefficients) / (1 - leverages).clip(min=1e-6)
    difference, error = float(coefficients[0]), float(np.linalg.norm(solver[0] * residuals))
    freedom = min(people_in_effect - 1, len(everyone) - rank)
    margin = float(stdtrit(freedom, 0.975)) * error
    p = 2 * float(stdtr(freedom, -abs(difference) / max(error, 1e-12)))
    return {
        "difference": difference,
        "low": difference - margin,
        "high": difference + margin,
        "p": p,
    }


def _covariates(everyone: Sequence[Prediction]) -> Doubles:
    ages = np.array([each.scan.age for each in everyone])
    decades = (ages - ages.mean()) / 10
    columns = [decades, decades**2]
    for name in LABELS:
        labels = [getattr(each.scan, name) for each in everyone]
        columns += list(np.array(labels) == np.unique(labels)[:, None])
    return np.column_stack(columns)
