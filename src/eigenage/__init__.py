"""Brain age from T1 MRI, through 2D projections of grey matter."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eigenage.config.preprocessing import Segmenter
    from eigenage.model.predicting import Model


def load_model(path: str | os.PathLike[str], segmenter: Segmenter | None = None) -> Model:
    """Open a saved model, such as a study's results/models/eigen1-2."""
    from eigenage.model.predicting import Model  # it brings torch

    return Model(Path(path), segmenter)
