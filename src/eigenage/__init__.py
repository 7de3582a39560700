"""Brain age from T1 MRI, through 2D projections of grey matter."""

import os
from pathlib import Path

lazy from eigenage.config.preprocessing import Segmenter
lazy from eigenage.model.predicting import Model


def load_model(path: str | os.PathLike[str], segmenter: Segmenter | None = None) -> Model:
    """Open a saved model, such as a study's results/models/morphometry, or `starter`."""
    return Model(Path(path), segmenter)
