"""How far predicted ages are from the true ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenage.imaging.volume import Doubles
from eigenage.model.calibration import Estimates
from eigenage.privacy import shareable


def accuracy(predictions: Doubles, ages: Doubles) -> dict[str, float]:
    """The mean over the rows of predictions. What is undefined for one of them is left out."""
    gaps = predictions - ages
    maes, squares = np.abs(gaps).mean(axis=1), np.square(gaps).mean(axis=1)
    cells = {"mae": maes.mean(), "rmse": np.sqrt(squares).mean()}
    if len(predictions) > 1:
        cells |= {"mae_sd": maes.std(ddof=1), "rmse_sd": np.sqrt(squares).std(ddof=1)}
    if np.ptp(ages):
        cells["r2"] = 1 - squares.mean() / ages.var()
        if np.ptp(predictions, axis=1).all():
            cells["r"] = np.corrcoef(ages, predictions)[0, 1:].mean()
    return {name: float(value) for name, value in cells.items()}


def metrics(rows: Sequence[Estimates], people: int) -> dict[str, Any]:
    """What may be shared about the uncorrected predictions for so many people."""
    predicted, gaps = np.array([(row["predicted_age"], row["gap"]) for row in rows]).T
    errors = accuracy(predicted[None], (predicted - gaps).round(6))
    figures = {**errors, "mean_gap": float(gaps.mean()), "coverage": coverage(rows)}
    return {"scans": len(rows)} | shareable(
        {k: v and round(v, 4) for k, v in figures.items()}, people
    )


def coverage(rows: Sequence[Estimates]) -> float | None:
    """The share of the intervals that hold the true age."""
    held = [abs(row["gap"]) <= (row["upper"] - row["lower"]) / 2 for row in rows if "lower" in row]
    return sum(held) / len(held) if held else None
