"""Building blocks of typed settings. Modules of settings import no torch, so that a mistake is reported at once."""

from typing import Annotated, Any, dataclass_transform

from pydantic import ConfigDict, Field, TypeAdapter
from pydantic.dataclasses import dataclass

Count = Annotated[int, Field(gt=0)]
Natural = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[float, Field(gt=0, le=1)]
OpenFraction = Annotated[float, Field(gt=0, lt=1)]
Widths = Annotated[tuple[Count, ...], Field(min_length=1)]


@dataclass_transform(frozen_default=True)
def settings[T](cls: type[T]) -> type[T]:
    """Make a frozen dataclass that checks its types and ranges, and refuses unknown keys."""
    config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
    return dataclass(cls, frozen=True, config=config)  # type: ignore[return-value]


def plain(value: Any) -> Any:
    """Settings as JSON values, each by its own class and type."""
    return TypeAdapter(Any).dump_python(value, mode="json", serialize_as_any=True)
