"""A study's settings: each one's default, check and description."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from eigenage.config.channels import (
    AXES,
    PAPER_CHANNELS,
    Axis,
    Channels,
    other_maps,
)
from eigenage.config.experiments import Experiment, plain_name
from eigenage.config.preprocessing import PAPER_GRID, Grid, Placement, Preprocessing, Segmenter
from eigenage.config.recipes import RECIPES, RecipeName
from eigenage.config.section import Section


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("needs a number, not yes or no")
    return value


USUAL_CONTROL_GROUPS = ("control", "controls", "ctrl", "healthy", "hc", "cn")
KFOLD_UNDER = 300  # controls

Count = Annotated[int, BeforeValidator(_not_a_switch), Field(ge=1)]
GridSide = Annotated[int, Field(ge=8, le=512)]
Column = Literal[
    "participant_id", "session", "run", "age", "t1", "gm", "split", "sex", "site", "group"
]
DesignName = Literal["holdout", "kfold", "leave-one-site-out"]
AgeUnit = Literal["years", "months", "weeks", "days"]
SlurmName = Annotated[str, Field(pattern=r"^\w[\w.,:@+-]*$")]
GpuModel = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.]+$")]  # all that the SLURM plugin takes


class InputSettings(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # a header may be a number

    columns: dict[Column, str] = Field(
        {},
        description="The table's own headers for our columns, where they differ: "
        "{participant_id: IXI_ID, age: Age at scan}.",
    )
    age_unit: AgeUnit | None = Field(
        None,
        description="What the ages count: years, months, weeks or days. null is years, or what a "
        "BIDS sidecar says.",
    )
    t1_pattern: str | None = Field(
        None,
        description="Each T1's path, made from the table's columns, in place of a t1 column: "
        '"t1/{participant_id}.nii.gz".',
    )
    gm_pattern: str | None = Field(None, description="The same, in place of a gm column.")
    ready_maps: bool = Field(
        True, description="Use a ready grey-matter map wherever there is one. false segments all."
    )
    derivatives: Path | None = Field(
        None,
        description="BIDS: the output folder of sMRIPrep or fMRIPrep. null looks in derivatives/.",
    )
    one_age_for_all_sessions: bool = Field(
        False, description="BIDS: true if each person's sessions are close enough to share an age."
    )
    archives: Path | None = Field(
        None, description="UK Biobank: the folder with field 20252. null is the table's folder."
    )
    withdrawals: Path | None = Field(
        None, description="A file with one id a line. These people are left out, without a trace."
    )

    @property
    def is_for_training(self) -> bool:
        """Scans to predict need no ages, splits or listing."""
        return True


class GridSettings(Section):
    shape: tuple[GridSide, ...] = Field(
        PAPER_GRID.shape,
        min_length=3,
        max_length=3,
        description="Voxels from left to right, back to front, and bottom to top.",
    )
    voxel_mm: float = Field(
        PAPER_GRID.voxel_mm,
        ge=0.25,
        le=16,
        description="The side of a voxel. Maps with other voxels are resampled.",
    )


class TrainingSettings(Section):
    recipe: RecipeName = Field(
        "tuned",
        description="tuned (upright brains, flips and warps, a schedule, and a blend with a ridge "
        "model), or paper (exactly as published, for about 20,000 people).",
    )
    epochs: Literal["auto"] | Count = Field(
        "auto",
        description="Passes over the training set. auto is 400 for paper; for tuned it is 60, or "
        "more in a small cohort.",
    )
    loss: Literal["mse", "mae"] = Field(
        "mse", description="mse (mean squared error) or mae (mean absolute error)."
    )
    batch_size: Literal["auto"] | Annotated[Count, Field(ge=2)] = Field(
        "auto",
        description="Scans in a training step. auto is 32, or 16 for tuned in a small cohort.",
    )
    learning_rate: float = Field(0.003, gt=0, description="Adam's step size; for tuned, its peak.")
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="auto (a GPU where there is one; on SLURM, always), cpu or cuda."
    )
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        "auto",
        description="Of the convolutions in training: auto (bfloat16 where the hardware has it), "
        "float32 or bfloat16.",
    )
    start_from: Path | None = Field(
        None, description="A saved model to fine-tune, of which no test person may have been part."
    )


class SlurmSettings(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # an account may be a number

    account: SlurmName | None = Field(None, description="Whom to charge. null is your default.")
    partition: SlurmName | None = Field(
        None, description="For jobs without a GPU. null is the cluster's default."
    )
    gpu_partition: SlurmName | None = Field(
        None, description="For trainings, which ask for one GPU each. null is the partition above."
    )
    gpu_model: GpuModel | None = Field(
        None, description="As `sinfo -o %G` spells it, such as a100. null is any."
    )
    max_hours: float = Field(
        24,
        gt=0,
        description="No job asks for more time: keep it within the partitions' limits. A job that "
        "runs out of time goes on from where it was.",
    )


class Config(Section):
    subjects: Path = Field(
        description="A table with the columns participant_id, age, and t1 or gm; a BIDS folder; or "
        "a UK Biobank table. A path is relative to the file that holds it."
    )
    inputs: InputSettings = Field(InputSettings(), description="How the subjects are read.")
    control_group: list[Annotated[str, BeforeValidator(str)]] = Field(
        list(USUAL_CONTROL_GROUPS),
        min_length=1,
        description="The labels in the group column of the people to train and test on, in any "
        "letter case. Everyone else is only predicted. With all, everyone is a control.",
    )
    segmenter: Segmenter = Field(
        "builtin", description="What finds grey matter in a T1: builtin, or fsl for FSL's `fast`."
    )
    fsl_module: str | None = Field(
        None,
        description="The environment modules to load for `fast`, such as fsl/6.0.7. With null, it "
        "must be on PATH.",
    )
    grid: GridSettings = Field(GridSettings(), description="The box that every map is placed on.")
    placement: Literal["auto"] | Placement = Field(
        "auto",
        description="How a map is put on the grid: padded (as it lay in the scanner), centred, or "
        "upright (centred and turned). auto is padded for the recipe paper, and upright for tuned.",
    )
    experiments: list[Experiment] = Field(
        "auto",  # type: ignore[arg-type]
        description="What to compare: morphometry, a network's channels from moment1-4 and "
        "eigen1-16, or a blend of both. Examples: eigen3, moment2+eigen1-2, morphometry+eigen1-2, "
        "{name: mine, sagittal: eigen1, coronal: eigen1-2, axial: moment2}. auto is "
        "[morphometry, eigen1-2, moment1-2], without morphometry if any scan is a ready map.",
    )
    repeats: Count = Field(
        4,
        le=100,
        description="Networks for each experiment and test set, on three validation sets in turn.",
    )
    ensembles: Literal["all"] | list[str] = Field(
        "all", description="all, or a list of the experiments that get an ensemble row."
    )
    design: Literal["auto"] | DesignName = Field(
        "auto",
        description="holdout (70% of people train, 15% validate and 15% test), kfold (everyone is "
        "tested once, which takes a set of trainings for each fold), or leave-one-site-out (each "
        f"site is a fold). auto is kfold under {KFOLD_UNDER} controls, if they fill every fold "
        "and the table has no split column. Otherwise it is holdout.",
    )
    folds: Count = Field(5, ge=2, le=10, description="With kfold, the number of test sets.")
    training: TrainingSettings = Field(TrainingSettings(), description="How a network is trained.")
    batches: Literal["auto", "per-subject"] | Count = Field(
        "auto",
        description="How scans are shared among jobs: auto, per-subject, or a number of batches.",
    )
    max_excluded_share: float = Field(
        0.1,
        ge=0,
        le=1,
        description="The study stops if it must leave out more of the table's rows.",
    )
    seed: int = Field(0, description="Decides the splits and each network's random numbers.")
    slurm: SlurmSettings = Field(
        SlurmSettings(), description="Your cluster, for `--profile slurm`. It changes no result."
    )

    @field_validator("control_group", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | int) else value

    @field_validator("experiments", mode="before")
    @classmethod
    def _auto_is_none_yet(cls, value: Any) -> Any:
        """The cohort decides them."""
        if not (listed := cls._one_is_a_list(value)):
            raise ValueError("needs at least one experiment, or auto")
        return [] if str(value).lower() == "auto" else listed

    @model_validator(mode="after")
    def _check_experiment_names(self) -> Self:
        names = [experiment.name.lower() for experiment in self.experiments]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"experiments: '{name}' is listed twice")
        for name in self.ensembles if self.ensembles != "all" and names else ():
            if plain_name(name) not in names:
                raise ValueError(f"ensembles: '{name}' is not among the experiments")
        return self

    @property
    def preprocessing(self) -> Preprocessing:
        grid, recipe = Grid(self.grid.shape, self.grid.voxel_mm), RECIPES[self.training.recipe]
        return Preprocessing(
            self.segmenter,
            grid,
            recipe.placement if self.placement == "auto" else self.placement,
            other_maps(self.channels_in_use),
            has_morphometry=any(experiment.uses_morphometry for experiment in self.experiments),
        )

    def trained_for(self, experiment: Experiment) -> list[Experiment]:
        """Its parts. A blend shares each with any other experiment that has the same."""
        if len(experiment.parts) == 1:
            return [experiment]
        simplest_first = sorted(self.experiments, key=lambda each: len(each.parts))
        known = [part for each in simplest_first for part in each.parts]
        return [next(filter(part.is_like, known)) for part in experiment.parts]

    @property
    def channels_in_use(self) -> tuple[Channels, ...]:
        """For each axis, the channels that any experiment sees."""
        by_axis = zip(*(experiment.channels for experiment in self.experiments), strict=True)
        return tuple(tuple(sorted(set().union(*choices))) for choices in by_axis)

    @property
    def stored_channels(self) -> dict[Axis, Channels]:
        """For each axis, the paper's channels too, so that few new experiments need new ones."""
        return {
            axis: tuple(sorted({*PAPER_CHANNELS, *in_use}))
            for axis, in_use in zip(AXES, self.channels_in_use, strict=True)
        }

    @property
    def ensemble_names(self) -> list[str]:
        names = [experiment.name for experiment in self.experiments]
        chosen = names if self.ensembles == "all" else self.ensembles
        return [name for name in names if name.lower() in map(plain_name, chosen)]
