"""A data set as zhaoban.toml describes it."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from skills.builtin.formula import Formula
from skills.settings import Limits, Secret, Section


def _with_values(dimensions: object) -> object:
    return {str(name): [] for name in dimensions} if isinstance(dimensions, list) else dimensions


def _listed(names: object) -> object:
    return [names] if isinstance(names, str) else names


Names = Annotated[list[str], BeforeValidator(_listed)]


class ApiConfig(Section):
    """How to page through a JSON API. A path into an answer is written `data.list`."""

    rows: str | None = None
    """The path to the list of rows."""
    total: str | None = None
    """The path to the number of rows on all pages."""
    next: str | None = None
    """The path to the next page's address, or to its cursor."""
    cursor: str | None = None
    """The query parameter that takes the cursor."""
    page: str | None = None
    """The query parameter that takes the page number."""
    first_page: int = 1
    offset: str | None = None
    """The query parameter that takes the number of rows to skip."""
    start: str | None = None
    end: str | None = None
    """With `start`, the query parameters that take the dates."""
    headers: dict[str, Secret] = {}


class DatasetConfig(Limits):
    source: str = Field(min_length=1)
    """A file, a folder, a pattern with `*`, a database address or an HTTP address."""
    sheet: str | None = None
    table: str | None = None
    query: str | None = None
    password: Secret | None = None
    """The database's."""
    api: ApiConfig = ApiConfig()
    node: str | None = None
    """The node that holds the source."""
    aliases: list[str] = []
    date: str | None = None
    measures: list[str] = []
    dimensions: Annotated[dict[str, list[str]], BeforeValidator(_with_values)] = {}
    synonyms: dict[str, list[str]] = {}
    key: Names | None = None
    """The columns that identify a row across exports. An empty list says that exports never repeat a row."""
    where: dict[str, Names] = {}
    exclude: dict[str, Names] = {}
    """With `where`, the default filters. A request that filters the same column replaces them."""
    snapshot: bool | list[str] | None = None
    """Which measures are levels, such as stock, and never add up over days. Left out, their names decide."""
    formulas: dict[str, str] = {}
    personal: list[str] = []
    """Columns to mask, beside those that are recognised."""
    unmasked_for: list[str] = []
    """The contacts who get phone numbers, ID numbers and addresses whole."""

    @property
    def kind(self) -> Literal["files", "sql", "http"]:
        if self.source.lower().startswith(("http://", "https://")):
            return "http"
        return "sql" if re.match(r"\w[\w+]+://", self.source) else "files"

    @field_validator("dimensions")
    @classmethod
    def _without_limits(cls, dimensions: dict[str, list[str]]) -> dict[str, list[str]]:
        # A line that is added to the end of a data set lands in its table of dimensions, and would limit nothing.
        for name in ("people", "groups", "unmasked_for"):
            if dimensions.get(name):
                raise ValueError(f"{name} 写到 dimensions 下面了，请把这一行移到 source 那一行下面")
        return dimensions

    @field_validator("source")
    @classmethod
    def _without_password(cls, source: str) -> str:
        # A source travels with each step, so it may hold no secret.
        if re.match(r"[\w+]+://[^/@:]*:.*@", source):
            raise ValueError('地址里不要写密码。数据库的密码请另写一行 password = "${环境变量}"')
        return source

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.kind == "sql" and bool(self.table) == bool(self.query):
            raise ValueError("数据库要写 table（表名）或 query（一条 SELECT），只写其中一个")
        if isinstance(self.snapshot, list) and (unknown := set(self.snapshot) - set(self.measures)):
            raise ValueError(f"snapshot 里的 {min(unknown)} 不在 measures 里")
        for name, text in self.formulas.items():
            if name in self.measures:
                raise ValueError(f"{name} 既是 measures 里的一列，又是 formulas 里的公式，请给公式换个名字")
            for term in Formula(text).terms:
                if term.function == "sum" and term.column not in self.measures:
                    raise ValueError(f"公式 {name} 用到的 {term.column} 不在 measures 里")
                for column, value in term.conditions:
                    if value in self.exclude.get(column, []) or value not in self.where.get(column, [value]):
                        raise ValueError(f"公式 {name} 要用{column}是{value}的行，但默认筛选把这些行去掉了")
        return self
