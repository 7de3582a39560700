"""A study that starts from a saved model must have its grid, channels and recipe."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from eigenage.cohort.values import users_path
from eigenage.config import Config
from eigenage.config_file import check_config
from eigenage.errors import EigenageError
from eigenage.learning.card import read_card
from eigenage.learning.plan import Start


def config_and_start(settings: Mapping[str, Any], path: Path) -> tuple[Config, Start | None]:
    """The model's grid, channels and recipe stand in for any that the settings leave out."""
    config = check_config(settings, path)
    if not config.training.start_from:
        return config, None
    folder = users_path(config.training.start_from, path.parent).resolve()
    if folder.is_relative_to(path.parent.resolve() / "results"):
        raise EigenageError(
            f"training.start_from: {folder} is among this study's own results, which would be "
            "overwritten. Fine-tune it in a new study."
        )
    card = read_card(folder)
    implied = {
        "grid": card.grid.model_dump(),
        "experiments": [card.experiment.model_dump(mode="json")],
    }
    training = {"recipe": card.recipe, **settings["training"]}
    config = check_config({**implied, **settings, "training": training}, path)
    needs = {
        f"grid: {{shape: {list(card.grid.shape)}, voxel_mm: {card.grid.voxel_mm:g}}}": (
            config.grid == card.grid
        ),
        f"experiments: [{card.experiment.name}]": all(
            each.channels == card.experiment.channels for each in config.experiments
        ),
        f"training.recipe: {card.recipe}": config.training.recipe == card.recipe,
    }
    if unmet := [f"`{setting}`" for setting, is_met in needs.items() if not is_met]:
        raise EigenageError(
            f"training.start_from: the model needs {' and '.join(unmet)}. Set that, or remove it."
        )
    return config, Start(folder, card)
