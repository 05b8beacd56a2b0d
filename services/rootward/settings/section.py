"""What every section of the settings has in common."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

_LONGEST_S = 30 * 86_400


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def _fits_in_nanoseconds(cls, value: Any, about: ValidationInfo) -> Any:
        if (about.field_name or "").endswith("_s") and value > _LONGEST_S:
            raise ValueError(f"may be at most {_LONGEST_S} seconds")
        return value
