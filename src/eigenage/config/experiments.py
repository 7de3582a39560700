"""An experiment: a predictor and its channels, and the notation for it."""

import re
from collections.abc import Mapping
from operator import not_
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    ValidationInfo,
    field_validator,
    model_validator,
)

from eigenage.config.channels import (
    AXES,
    Channels,
    parse_channels,
)
from eigenage.config.section import Section
from eigenage.errors import EigenageError

MORPHOMETRY = "morphometry"
USUAL_NETWORKS = ("eigen1-2", "moment1-2")


def _channels(value: Any) -> Channels:
    if value == ():
        return ()
    try:
        return parse_channels(str(value))
    except EigenageError as error:
        raise ValueError(str(error)) from None


def _notation(channels: Channels) -> str:
    return "+".join(channels)


ChannelChoice = Annotated[
    Channels, BeforeValidator(_channels), PlainSerializer(_notation, when_used="json")
]
PredictorName = Literal["network", "morphometry", "blend"]


class Experiment(Section):
    """A predictor and its channels. Plain notation stands for the same on every axis."""

    name: str = Field(max_length=200)
    predictor: PredictorName = Field("network", exclude_if=lambda name: name == "network")
    sagittal: ChannelChoice = Field((), exclude_if=not_)
    coronal: ChannelChoice = Field((), exclude_if=not_)
    axial: ChannelChoice = Field((), exclude_if=not_)

    @model_validator(mode="wrap")
    @classmethod
    def _from_notation(cls, value: Any, validate: Any) -> Any:
        if isinstance(value, Mapping | cls):
            return validate(value)
        name = plain_name(str(value))
        if name == MORPHOMETRY:
            return validate({"name": name, "predictor": MORPHOMETRY})
        terms = name.split("+")
        is_blend = terms.count(MORPHOMETRY) == 1
        notation = "+".join(term for term in terms if term != MORPHOMETRY) if is_blend else value
        _channels(notation)
        axes: dict[str, object] = dict.fromkeys(AXES, notation)
        return validate({"name": name, "predictor": "blend" if is_blend else "network", **axes})

    @field_validator(*AXES)
    @classmethod
    def _suits_the_predictor(cls, channels: Channels, info: ValidationInfo) -> Channels:
        if bool(channels) == (info.data.get("predictor") == MORPHOMETRY):
            raise ValueError("morphometry takes no channels" if channels else "is required")
        return channels

    @field_validator("name")
    @classmethod
    def _is_a_safe_folder_name(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_+:-]*", name):
            raise ValueError("may hold only letters and digits, with _, +, : or - after the first")
        return name

    @property
    def channels(self) -> tuple[Channels, ...]:
        return (self.sagittal, self.coronal, self.axial)

    @property
    def uses_morphometry(self) -> bool:
        return self.predictor in (MORPHOMETRY, "blend")

    @property
    def parts(self) -> list[Experiment]:
        """The experiments that are trained for it: itself, or the two that it blends."""
        if self.predictor != "blend":
            return [self]
        parts = {MORPHOMETRY: Experiment.model_validate(MORPHOMETRY), "network": self}
        return [
            part.model_copy(update={"name": f"{self.name}:{predictor}", "predictor": predictor})
            for predictor, part in parts.items()
        ]

    def is_like(self, other: Experiment) -> bool:
        return (self.predictor, self.channels) == (other.predictor, other.channels)

    @property
    def shared_channels(self) -> set[str] | None:
        """If it is like the paper's experiments: a network, with these channels on every axis."""
        first, *others = map(set, self.channels)
        return first if self.predictor == "network" and others == [first, first] else None


def plain_name(notation: str) -> str:
    return "".join(notation.lower().split())
