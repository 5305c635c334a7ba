"""A parameter that is declared in a file instead of in a signature."""

from datetime import date, datetime
from types import GenericAlias
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, TypeAdapter, ValidationError, model_validator
from pydantic_core import SchemaError

from skills.period import Period
from skills.settings import Section
from skills.values import Contact, Dataset, Group, Result

_TYPES: dict[str, Any] = {
    "string": str,
    "integer": int,
    "number": float,
    "boolean": bool,
    "date": date,
    "datetime": datetime,
    "period": Period,
    "dataset": Dataset,
    "contact": Contact,
    "group": Group,
    "result": Result,
    "file": Result,
}


class Parameter(Section):
    type: str = "string"
    label: str = ""
    many: bool = False
    choices: list[JsonValue] = []
    pattern: str | None = None
    required: bool = True
    default: Any = None

    @model_validator(mode="before")
    @classmethod
    def _from_label(cls, written: Any) -> Any:
        return {"label": written} if isinstance(written, str) else written

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.type not in _TYPES:
            raise ValueError(f"type 只能是 {'、'.join(_TYPES)}")
        if self.pattern and (self.type != "string" or self.choices):
            raise ValueError("只有不带 choices 的 string 才能写 pattern")
        if _TYPES[self.type] is Result and (self.many or self.choices):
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

    def hint(self) -> Any:
        kind: Any = Literal[tuple(self.choices)] if self.choices else _TYPES[self.type]
        if self.pattern:
            kind = Annotated[str, Field(pattern=f"^(?:{self.pattern})$")]
        if self.many:
            kind = GenericAlias(list, kind)
        return Annotated[kind, Field(description=self.label)]
