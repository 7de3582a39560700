"""A study that starts from a saved model must have its grid, placement, channels and recipe."""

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
    """The model's own settings stand in for any of them that the config leaves open."""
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
    if len(card.experiment.parts) > 1:
        raise EigenageError(
            f"training.start_from: {folder} is a blend, which can't be fine-tuned. Start from the "
            "model of one of its parts."
        )
    implied = {
        "placement": card.placement,
        "grid": card.grid.model_dump(),
        "experiments": [card.experiment.model_dump(mode="json")],
    }
    training = {"recipe": card.recipe, **settings["training"]}
    chosen = {key: value for key, value in settings.items() if not _is_auto(key, value)}
    config = check_config({**implied, **chosen, "training": training}, path)
    needs = {
        f"grid: {{shape: {list(card.grid.shape)}, voxel_mm: {card.grid.voxel_mm:g}}}": (
            config.grid == card.grid
        ),
        f"placement: {card.placement}": config.placement == card.placement,
        f"experiments: [{card.experiment.name}]": all(
            map(card.experiment.is_like, config.experiments)
        ),
        f"training.recipe: {card.recipe}": config.training.recipe == card.recipe,
    }
    if unmet := [f"`{setting}`" for setting, is_met in needs.items() if not is_met]:
        raise EigenageError(
            f"training.start_from: the model needs {' and '.join(unmet)}. Set that, or remove it."
        )
    check_has_methods(folder, card, config.segmenter)
    return config, Start(folder, card)


def _is_auto(key: str, value: object) -> bool:
    return key in ("placement", "experiments") and str(value).lower() == "auto"
