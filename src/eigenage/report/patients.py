"""Each other group's gap against the test controls', adjusted for age, sex and site."""

from collections.abc import Sequence

import numpy as np

from eigenage.evaluation.calibration import first_scans
from eigenage.evaluation.predictions import Prediction
from eigenage.evaluation.statistics import Doubles, holm
from eigenage.privacy import MIN_PEOPLE
from eigenage.report.subgroups import by_label
from eigenage.storage import Record


def group_differences(controls: Sequence[Prediction], others: Sequence[Prediction]) -> list[Record]:
    """One scan a person. A row has no `difference` if the group's effect can't be told apart."""
    controls = _firsts(controls)
    if len(controls) < MIN_PEOPLE:
        return []
    rows: list[Record] = [
        {"name": name, "people": len(group)} | _adjusted_difference(controls, group)
        for name, group in by_label(_firsts(others), lambda scan: scan.group or "").items()
    ]
    tested = [row for row in rows if "p" in row]
    for row, p_holm in zip(tested, holm([row["p"] for row in tested]), strict=True):
        row["p_holm"] = p_holm
    return rows


def _firsts(predictions: Sequence[Prediction]) -> list[Prediction]:
    return [predictions[n] for n in first_scans([each.scan for each in predictions])]


def _adjusted_difference(controls: Sequence[Prediction], group: Sequence[Prediction]) -> Record:
    """Least squares, with HC3 errors: patients' gaps often vary more than controls'."""
    from scipy.special import stdtr, stdtrit

    everyone = [*controls, *group]
    gaps = np.array([each.cells["gap"] for each in everyone])
    is_in_group = (np.arange(len(everyone)) >= len(controls)).astype(float)
    design = np.column_stack([is_in_group, _covariates(everyone)])
    rank = np.linalg.matrix_rank(design)
    if rank == np.linalg.matrix_rank(design[:, 1:]) or rank >= len(everyone) - 1:
        return {}
    solver = np.linalg.pinv(design, rtol=1e-10)
    coefficients, leverages = solver @ gaps, np.einsum("ij,ji->i", design, solver)
    residuals = (gaps - design @ coefficients) / (1 - leverages).clip(min=1e-6)
    difference, error = float(coefficients[0]), float(np.linalg.norm(solver[0] * residuals))
    # The smaller group limits how well the error is known.
    freedom = min(len(controls) - 1, len(group) - 1, len(everyone) - rank)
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
    for labels in ([each.scan.sex for each in everyone], [each.scan.site for each in everyone]):
        columns += list(np.array(labels) == np.unique(labels)[:, None])
    return np.column_stack(columns)
