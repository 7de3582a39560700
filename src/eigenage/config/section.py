"""A group of settings, which refuses unknown keys and takes a choice in any letter case."""

import difflib
from collections.abc import Mapping
from typing import Any, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationInfo,
    field_validator,
    model_validator,
)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, validate_default=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping | cls):
            raise ValueError("should be a group of `key: value` settings")
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {cls._suggestion(str(key).lower())}")
        return values

    @field_validator("*", mode="before")
    @classmethod
    def _choice_in_any_case(cls, value: Any, info: ValidationInfo) -> Any:
        choices = _choices(cls.model_fields[str(info.field_name)].annotation)
        return value.lower() if isinstance(value, str) and value.lower() in choices else value

    @classmethod
    def _suggestion(cls, key: str) -> str:
        places = {name: name for name in cls.model_fields}
        for name, field in cls.model_fields.items():
            if isinstance(field.default, Section):
                places |= {inner: f"{name}.{inner}" for inner in type(field.default).model_fields}
        if nearest := difflib.get_close_matches(key, places, n=1):
            return f"Did you mean '{places[nearest[0]]}'?"
        return f"The keys here are {', '.join(cls.model_fields)}."


def _choices(annotation: Any) -> list[str]:
    """The words that a setting of this type may be."""
    if isinstance(annotation, str):
        return [annotation]
    return [word for part in get_args(annotation) for word in _choices(part)]
