"""A saved model's card: all about it but its weights. It says nothing of any one person."""

import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from eigenage.config.channels import other_maps
from eigenage.config.experiments import Experiment
from eigenage.config.preprocessing import (
    METHODS,
    SHIPPED,
    Grid,
    Placement,
    Preprocessing,
    Segmenter,
)
from eigenage.config.recipes import RECIPES, RecipeName
from eigenage.config.settings import GridSettings
from eigenage.errors import EigenageError
from eigenage.gathering.flags import Norms
from eigenage.learning.kinds import Blueprint
from eigenage.store.files import replacing
from eigenage.store.layout import Store

MODEL_FORMAT = 2
CARD, WEIGHTS = "card.json", "weights.safetensors"
STARTER = "starter"


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Calibration(Part):
    """What controls whom no member saw say about the model's errors."""

    people: int
    offset: float = 0  # added to every prediction
    half_width: float | None = None  # of the 90% interval
    gap_slope: float | None = None  # the gap's trend with age
    gap_intercept: float | None = None
    site_ages: tuple[int, int] | None = None  # the range of a new site's controls, in fives
    note: str = ""  # why there is no interval, or what it is worth


class Scanner(Part):
    """How one site's grey-matter maps look, as a normal distribution of their signatures."""

    people: int
    mean: list[float]
    covariance: list[list[float]]
    limit: float  # the Mahalanobis distance within which a scan is familiar
    has_a_templates_box: bool
    is_in_a_templates_space: bool
    calibration: Calibration | None = None  # its own, once the card's is for a later site


class Ages(Part):
    """In whole years, and the range in fives, so that none is somebody's age."""

    range: tuple[int, int]
    quantiles: dict[str, int]


class Card(Part):
    format: int = MODEL_FORMAT
    about: list[str] = []  # for a person to read
    experiment: Experiment
    recipe: RecipeName
    members: int
    weights_sha256: str
    segmenter: Segmenter
    grid: GridSettings
    placement: Placement
    algorithm_versions: dict[str, int]  # its METHODS, and for the record the FIXES of its day
    training_ages: Ages
    known_scans: Annotated[list[Norms], Field(min_length=1)]  # of the cohort, and of each site
    scanners: list[Scanner] = []  # with none, the model can't tell whether it knows a scanner
    calibration: Calibration
    test_metrics: dict[str, Any]
    site_metrics: dict[str, Any] | None = None
    fine_tuned_from: str | None = None  # that model's weights_sha256
    training_data: list[str]  # a digest of each split, by which `prune` knows who was in it
    software: dict[str, str]

    @property
    def is_no_better_than_guessing(self) -> bool:
        return not self.test_metrics.get("beats_guessing", True)

    @property
    def preprocessing(self) -> Preprocessing:
        grid, maps = Grid(self.grid.shape, self.grid.voxel_mm), other_maps(self.experiment.channels)
        methods = {step: self.algorithm_versions.get(step, 0) for step in METHODS}
        return Preprocessing(
            self.segmenter, grid, self.placement, maps, methods, self.experiment.uses_morphometry
        )

    @property
    def blueprint(self) -> Blueprint:
        steps = self.preprocessing
        return Blueprint(
            self.experiment, RECIPES[self.recipe], steps.grid, steps.methods["template"]
        )


def model_folder(named: Path) -> Path:
    """`starter` is the model that ships, unless a folder has that name."""
    return SHIPPED / STARTER if named == Path(STARTER) and not named.is_dir() else named


def read_card(folder: Path) -> Card:
    path = folder / CARD
    try:
        content = json.loads(path.read_bytes())
        if content["format"] > MODEL_FORMAT:
            raise EigenageError(f"{folder} was saved by a newer eigenage. Upgrade to open it.")
        return Card.model_validate(_migrated(content))
    except OSError as error:
        raise EigenageError(
            f"{folder} is not a saved model: can't read its {CARD}: {error.strerror}. A study's "
            "models are in results/models/EXPERIMENT."
        ) from None
    except ValidationError, ValueError, KeyError, TypeError:
        raise EigenageError(f"{path} is damaged. Copy the model again.") from None


def _migrated(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 names no template. Its models use the first, and only to check a scan's pose."""
    if content["format"] == 1:
        content["algorithm_versions"]["template"] = 1
    return content | {"format": MODEL_FORMAT}


def check_has_methods(folder: Path, card: Card, segmenter: Segmenter) -> None:
    for step in ("strip", segmenter, "project", "template"):
        if card.preprocessing.methods[step] not in METHODS[step]:
            raise EigenageError(
                f"{folder} needs another version of the step `{step}`. Open it with eigenage "
                f"{card.software.get('eigenage')} or newer."
            )


def write_card(folder: Path, card: Card) -> None:
    with replacing(folder / CARD) as partial:
        partial.write_text(card.model_dump_json(indent=2) + "\n", encoding="utf-8")


def images_seen_by(folder: Path, card: Card) -> set[str]:
    """The keys of the images that its members saw. Only the study that it lies in knows them."""
    store = Store(folder.resolve().parent.parent.parent / "work/store", card.preprocessing)
    lists = (store.split(key).images() or {} for key in card.training_data)
    return {image for images in lists for image in images.values()}
