"""A stretch of local time."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import core_schema


@dataclass(frozen=True)
class Period:
    """Includes `start` and excludes `end`, in the workspace's time zone. Written `2027-01-04/2027-01-11`."""

    start: datetime
    end: datetime

    def __post_init__(self) -> None:
        if self.start.tzinfo or self.end.tzinfo:
            raise ValueError("时间段用本地时间，不带时区")
        if self.end <= self.start:
            raise ValueError("时间段的结束要晚于开始（结束那一刻不算在内）")

    @classmethod
    def of_days(cls, first: date, last: date) -> "Period":
        """From `first` through `last`, both included."""
        return cls(datetime.combine(first, time.min), datetime.combine(last, time.min) + timedelta(days=1))

    @classmethod
    def parse(cls, text: str) -> "Period":
        start, _, end = text.partition("/")
        try:
            bounds = datetime.fromisoformat(start), datetime.fromisoformat(end)
        except ValueError:
            raise ValueError("时间段要写成 2027-01-04/2027-01-11 这样") from None
        return cls(*bounds)

    @property
    def whole_days(self) -> bool:
        return self.start.time() == self.end.time() == time.min

    @property
    def last_day(self) -> date:
        return (self.end - timedelta(microseconds=1)).date()

    def __contains__(self, moment: datetime) -> bool:
        return self.start <= moment < self.end

    def __str__(self) -> str:
        if self.whole_days:
            return f"{self.start.date()}/{self.end.date()}"
        return f"{self.start.isoformat()}/{self.end.isoformat()}"

    def spelled(self) -> str:
        """As a reply shows it, with the last day included: 2026-12-28 至 2027-01-03."""
        if not self.whole_days:
            return f"{self.start:%Y-%m-%d %H:%M} 至 {self.end:%Y-%m-%d %H:%M}"
        first = self.start.date()
        return str(first) if first == self.last_day else f"{first} 至 {self.last_day}"

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            lambda value: value if isinstance(value, cls) else cls.parse(str(value)),
            serialization=core_schema.to_string_ser_schema(when_used="always"),
        )

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"type": "string", "format": "period"}
