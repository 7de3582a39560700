"""The recipes: all that differs between the paper's training and the tuned one."""

from dataclasses import dataclass
from typing import Literal

from eigenage.config.preprocessing import Placement

RecipeName = Literal["tuned", "paper"]
BATCH_SIZE = 32
SMALL_COHORT = 1000  # training scans


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's."""

    description: str  # for the report, with a place for the learning rate
    placement: Placement = "padded"
    epochs: int = 400
    min_steps: int = 0  # a small cohort gets more epochs, to reach these
    small_batch_size: int = BATCH_SIZE  # in a small cohort
    weight_decay: float = 0
    has_rate_cycle: bool = False  # the rate falls to zero, and the last epoch is kept
    norm_momentum: float = 0.01
    has_dropout: bool = True
    is_standardised: bool = False  # ages and channels are scaled, and training scans are warped
    has_ridge: bool = False  # blended with the network

    @property
    def has_fixed_schedule(self) -> bool:
        return not self.min_steps and self.small_batch_size == BATCH_SIZE


RECIPES: dict[RecipeName, Recipe] = {
    "paper": Recipe(
        "Training used Adam at {:g} and no augmentation. The epoch with the least validation loss "
        "was kept."
    ),
    "tuned": Recipe(
        "Training used standardised ages and channels, random flips and affine warps, and AdamW "
        "with one cycle peaking at {:g}. The last epoch was kept, and blended on validation data "
        "with a ridge regression on the aligned channels.",
        placement="upright",
        epochs=60,
        min_steps=900,
        small_batch_size=16,
        weight_decay=0.05,
        has_rate_cycle=True,
        norm_momentum=0.1,  # the paper's takes 500 steps to settle
        has_dropout=False,
        is_standardised=True,
        has_ridge=True,
    ),
}
