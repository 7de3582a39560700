"""A study that starts from a saved model must have its grid, channels and recipe."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from eigenage.cohort.tables.values import users_path
from eigenage.config.file import check_config
from eigenage.config.settings import Config
from eigenage.errors import EigenageError
from eigenage.model.card import Card, check_has_methods, read_card


class Start(NamedTuple):
    """A saved model to fine-tune."""

    folder: Path
    card: Card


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
            (each.channels, each.predictor) == (card.experiment.channels, card.experiment.predictor)
            for each in config.experiments
        ),
        f"training.recipe: {card.recipe}": config.training.recipe == card.recipe,
    }
    if unmet := [f"`{setting}`" for setting, is_met in needs.items() if not is_met]:
        raise EigenageError(
            f"training.start_from: the model needs {' and '.join(unmet)}. Set that, or remove it."
        )
    check_has_methods(folder, card, config.segmenter)
    return config, Start(folder, card)
