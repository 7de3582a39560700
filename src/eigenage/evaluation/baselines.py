"""What can be had without a network, on the same splits."""

import numpy as np

from eigenage.cohort.splits import Design, fold_of
from eigenage.evaluation.tested import Members
from eigenage.gathering.screening import Screening
from eigenage.learning.ridge import fit_ridge

TISSUES = ("gm_ml", "wm_ml", "csf_ml")


def baselines(screening: Screening, design: Design) -> dict[str, Members]:
    """Each is fitted to the training scans of each network, and scored as an ensemble is."""
    scans = [scan for scan in screening.scans if scan.is_control]
    measures = [screening.outcomes[scan.key]["measures"] for scan in scans]
    tissues = [name for name in TISSUES if all(name in each for each in measures)]
    volumes = np.array([[each[name] for name in tissues] for each in measures])
    ages, keys = np.array([scan.age for scan in scans]), np.array([scan.key for scan in scans])
    sets = np.array([design.sets(scan) for scan in scans])

    def fitted(features: np.ndarray, test_set: int, repeat: int) -> dict[str, object]:
        train, test = (sets[:, fold_of(test_set, repeat)] == name for name in ("train", "test"))
        features = features / features[train].std(axis=0).clip(min=1e-9)
        weights, intercept = fit_ridge(features[train], ages[train])
        predicted = dict(
            zip(keys[test].tolist(), features[test] @ weights + intercept, strict=True)
        )
        return {"repeat": repeat, "n_train": int(train.sum()), "test": predicted}

    return {
        name: [fitted(features, *member) for member in design.members]
        for name, features in {"mean-age": volumes[:, :0], "tissue-ridge": volumes}.items()
    }
