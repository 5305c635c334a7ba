"""A parameter that is declared in a file instead of in a signature."""

from collections.abc import Mapping
from types import GenericAlias
from typing import Annotated, Any, ClassVar

from pydantic import Field, field_validator

from skills.period import Period
from skills.settings import Section
from skills.values import Contact, Dataset, Group


class WrittenParameter(Section):
    types: ClassVar[Mapping[str, Any]] = {
        "string": str,
        "integer": int,
        "number": float,
        "boolean": bool,
        "period": Period,
        "dataset": Dataset,
        "contact": Contact,
        "group": Group,
    }

    type: str = "string"
    label: str = ""
    many: bool = False
    default: Any = None

    @field_validator("type")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in cls.types:
            raise ValueError(f"只能是 {'、'.join(cls.types)}")
        return name

    def item_hint(self) -> Any:
        return self.types[self.type]

    def hint(self) -> Any:
        item = self.item_hint()
        return Annotated[GenericAlias(list, item) if self.many else item, Field(description=self.label)]
