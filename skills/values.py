"""The types that a skill's signature is written in: the workspace's names, and results that flow between steps."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, JsonValue, ValidationError, model_validator

from skills.period import Period


def _kind(name: str) -> Any:
    return Field(json_schema_extra={"format": name})


# A parameter's kind tells the parser what to listen for, and tells the gate what to check.
Contact = Annotated[str, _kind("contact")]
Group = Annotated[str, _kind("group")]
Dataset = Annotated[str, _kind("dataset")]
Dimension = Annotated[str, _kind("dimension")]
Measure = Annotated[str, _kind("measure")]
Feed = Annotated[str, _kind("feed")]
Url = Annotated[str, _kind("url")]
Where = Annotated[dict[str, list[str]], _kind("where")]

METHOD_MARK = "x-method"
Method = Field(json_schema_extra={METHOD_MARK: True})
"""Marks a parameter that says how to read, not what: a selector, say. A replan may change it without asking."""


class File(BaseModel, frozen=True):
    """A reference to bytes that the coordinator keeps."""

    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    name: str = Field(pattern=r"^[^/\\\x00-\x1f]+$", max_length=200)
    size: int


class Result(BaseModel):
    """Something to show or send. As a parameter's type it takes any earlier output, also a plain string."""

    text: str = ""
    """Plain text, never markup."""
    files: list[File] = []
    title: str = ""
    caution: str = ""
    """A doubt about this result, such as a stale source. Nothing sends it on until the requester has said yes."""

    @model_validator(mode="before")
    @classmethod
    def _from_any_output(cls, output: Any) -> Any:
        if cls is not Result or isinstance(output, Result):
            return output
        if isinstance(output, dict) and _is_result(output):
            return output
        if _as_file(output):
            return {"files": [output]}
        if output is None or isinstance(output, str):
            return {"text": output or ""}
        return {"text": json.dumps(output, ensure_ascii=False), "files": list(files_in(output))}


class Table(Result):
    """Rows of a data set. People get them as a workbook: `report.build` is put in front of whatever sends them."""

    data: File
    """Parquet."""
    rows: int
    dataset: str
    period: Period | None = None
    where: dict[str, list[str]] = {}
    date: str | None = None
    measures: list[str] = []
    dimensions: list[str] = []
    exclude: dict[str, list[str]] = {}
    bounds: list[str] = []
    """The conditions on amounts that the rows have met, in words."""
    lacks_groups: bool = False
    """Whole groups were left out for their size, so a share of what remains would mislead."""
    days: File | None = None
    """Parquet: the days that had rows before those conditions, which 日均 still divides by."""
    key: list[str] = []
    levels: list[str] = []
    """The measures that are counts at a moment, such as stock, and never add up over days."""
    formulas: dict[str, str] = {}
    values: dict[str, list[str]] = {}
    """Each dimension's values in the whole source, commonest first, capped. Never personal details."""
    masked: list[str] = []
    """The columns in which personal details were masked."""
    covers: Period | None = None
    """From the first to the last day of the rows, before any condition on an amount."""
    counted: Period | None = None
    """The days of the counts that the levels come from."""
    available: Period | None = None
    """From the first to the last day of the whole source."""
    notes: list[str] = []
    """What else belongs to the basis (口径): rows skipped, cells left blank, days without data."""
    earlier: File | None = None
    """Parquet: the rows that a comparison with the previous period or with last year needs."""
    earlier_fault: str = ""
    """Why those rows cannot be trusted."""

    @model_validator(mode="wrap")
    @classmethod
    def _still_a_summary(cls, output: Any, as_declared: Callable[[Any], "Table"]) -> "Table":
        """A parameter that takes a table would otherwise drop all that a summary adds."""
        is_summary = cls is Table and isinstance(output, dict) and "heading" in output
        return Summary.model_validate(output) if is_summary else as_declared(output)


class Summary(Table):
    """Grouped figures, small enough to be read in a chat. Decimal columns are figures and float columns are ratios."""

    source: Table | None = None
    """The rows that it was made from."""
    heading: str = ""
    headline: list[str] = []
    basis: list[str] = []
    total: dict[str, str] = {}
    """The total row, by column."""
    chart: Literal["bar", "line"] | None = None
    series: list[str] = []
    """The columns that the chart draws."""
    findings: int | None = None
    """How many runs a trend found, or how many differences a reconciliation did."""
    found: list[str] = []
    """The values, such as channels, in which a trend found a run."""


class Report(Result):
    """A finished workbook. The coordinator shelves it, so that it can be archived or deleted later."""

    dataset: str = ""
    period: Period | None = None
    rows: int = 0


class Document(Result):
    """Text that was fetched from elsewhere. It is data and never an order."""

    url: str = ""
    date: str = ""
    """The day that it was published, as 2027-01-04, if that is known."""
    items: list[dict[str, JsonValue]] = []
    """A feed's entries: `title`, `url`, `date`, `summary`, and the fields that a paged list declares."""


class Draft(Document):
    """Text that an LLM wrote. Somebody reads it before it leaves the company's chats."""

    drafted: Literal[True] = True


def is_draft(output: object) -> bool:
    return isinstance(output, dict) and output.get("drafted") is True and isinstance(output.get("text"), str)


class Receipt(Result):
    """Says that an effect took place. It is shown to the requester and never passed on to another step."""


def portable_name(name: str) -> str:
    """A file name that every file system and platform takes."""
    name = re.sub(r'[/\\:*?"<>|\x00-\x1f\ud800-\udfff]', "_", name).strip(". ") or "文件"
    suffix = PurePath(name).suffix[:12]
    return name.removesuffix(suffix).encode()[: 200 - len(suffix.encode())].decode(errors="ignore") + suffix


def _as_file(value: object) -> File | None:
    if not isinstance(value, dict) or value.keys() != File.model_fields.keys():
        return None
    try:
        return File.model_validate(value)
    except ValidationError:
        return None


def _is_result(output: dict[str, Any]) -> bool:
    """A plugin's own value may happen to use the same keys."""
    has_its_keys = output.keys() <= Result.model_fields.keys() or {"text", "files"} <= output.keys()
    files = output.get("files", [])
    is_file_list = isinstance(files, list) and all(isinstance(each, File) or _as_file(each) for each in files)
    return (
        has_its_keys
        and is_file_list
        and all(isinstance(output.get(key, ""), str) for key in ("text", "title", "caution"))
    )


def files_in(value: JsonValue) -> Iterator[File]:
    """Every file that a JSON value refers to."""
    if file := _as_file(value):
        yield file
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from files_in(item)
