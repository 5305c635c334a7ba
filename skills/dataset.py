"""A data set as zhaoban.toml describes it."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from skills.settings import Limits


def _with_values(dimensions: object) -> object:
    return {str(name): [] for name in dimensions} if isinstance(dimensions, list) else dimensions


class DatasetConfig(Limits):
    source: str = Field(min_length=1)
    sheet: str | None = None
    node: str | None = None
    """The node that holds the source."""
    aliases: list[str] = []
    date: str | None = None
    measures: list[str] = []
    dimensions: Annotated[dict[str, list[str]], BeforeValidator(_with_values)] = {}
    synonyms: dict[str, list[str]] = {}
    unmasked_for: list[str] = []
    """The contacts who get phone numbers, ID numbers and addresses whole."""
