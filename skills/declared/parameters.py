"""A declared skill's parameter, which can be more exact than a workflow's, and can take an earlier step's result."""

from datetime import date, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, TypeAdapter, ValidationError, model_validator
from pydantic_core import SchemaError

from skills.parameters import WrittenParameter
from skills.values import Result


class Parameter(WrittenParameter):
    types = {**WrittenParameter.types, "date": date, "datetime": datetime, "result": Result, "file": Result}

    choices: list[JsonValue] = []
    pattern: str | None = None
    required: bool = True

    @model_validator(mode="before")
    @classmethod
    def _from_label(cls, written: Any) -> Any:
        return {"label": written} if isinstance(written, str) else written

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.pattern and (self.type != "string" or self.choices):
            raise ValueError("只有不带 choices 的 string 才能写 pattern")
        if self.types[self.type] is Result and (self.many or self.choices):
            raise ValueError(f"{self.type} 不能带 many 或 choices")
        try:
            if self.pattern:
                TypeAdapter(self.hint())
            self.fallback()
        except SchemaError:
            raise ValueError("pattern 不是有效的正则表达式") from None
        except ValidationError:
            raise ValueError("default 不符合这个参数的类型") from None
        return self

    @property
    def is_optional(self) -> bool:
        return not self.required or self.default is not None

    def fallback(self) -> Any:
        """The default, as a value of the parameter's type."""
        return None if self.default is None else TypeAdapter(self.hint()).validate_python(self.default)

    def item_hint(self) -> Any:
        if self.pattern:
            return Annotated[str, Field(pattern=f"^(?:{self.pattern})$")]
        return Literal[tuple(self.choices)] if self.choices else super().item_hint()
