"""A condition as rows of field, comparison and value, and as CEL."""

import json
import re
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, StrictStr

from engine.expressions import MAX_LENGTH

_CALLS = {
    "contains": "{}.contains({})",
    "lacks": "!{}.contains({})",
    "starts": "{}.startsWith({})",
    "ends": "{}.endsWith({})",
}
_JOINS = {"all": "&&", "any": "||"}

_TEXT = r"""(?:"(?:[^"\\]|\\["\\nrt])*"|'[^'"\\]*')"""
_LITERAL = rf"(?:{_TEXT}|-?(?:0|[1-9][0-9]{{0,14}})(?:\.[0-9]+)?|true|false)"
_PATH = rf"[^\W\d]\w*(?:\.[^\W\d]\w*|\[{_TEXT}\]|\[[0-9]+\])*"
_SHAPES = {sign: f"{{}} {sign} {{}}" for sign in ("==", "!=", ">=", "<=", ">", "<")} | _CALLS
_ROW = rf"\s*(?P<not>!?)(?P<field>{_PATH})(?:\s*(?P<sign>[=!<>]=|[<>])\s*|(?P<call>\.\w+\())"
_ROW += rf"(?:(?P<value>{_LITERAL})|(?P<other>{_PATH}))(?(call)\))\s*(?P<join>&&|\|\||\Z)"


class Formula(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cel: str


class Row(BaseModel):
    field: str
    op: Literal["==", "!=", ">", ">=", "<", "<=", "contains", "lacks", "starts", "ends"]
    value: StrictBool | StrictInt | Annotated[float, Field(strict=True, allow_inf_nan=False)] | StrictStr | Formula


class Rows(BaseModel):
    join: Literal["all", "any"] = "all"
    rows: list[Row]


Condition = Rows | Formula


def as_cel(condition: Condition) -> str:
    if isinstance(condition, Formula):
        return condition.cel
    return f" {_JOINS[condition.join]} ".join(map(_row_as_cel, condition.rows))


def _row_as_cel(row: Row) -> str:
    value = row.value.cel if isinstance(row.value, Formula) else json.dumps(row.value, ensure_ascii=False)
    return _SHAPES[row.op].format(row.field, value)


def condition_of(cel: str) -> Condition:
    """Rows if they can say exactly this."""
    if len(cel) > MAX_LENGTH:
        return Formula(cel=cel)
    rows: list[Row] = []
    joins: set[str] = set()
    at = 0
    while (found := re.compile(_ROW).match(cel, at)) and (row := _row_of(found)):
        rows.append(row)
        if not found["join"]:
            return Formula(cel=cel) if len(joins) > 1 else Rows(join="any" if "||" in joins else "all", rows=rows)
        joins.add(found["join"])
        at = found.end()
    return Formula(cel=cel)


def _row_of(found: re.Match[str]) -> Row | None:
    shape = found["not"] + (f"{{}} {found['sign']} {{}}" if found["sign"] else f"{{}}{found['call']}{{}})")
    op = next((op for op, each in _SHAPES.items() if each == shape), None)
    if op is None:
        return None
    value = (
        json.loads(re.sub("^'|'$", '"', found["value"]), strict=False) if found["value"] else {"cel": found["other"]}
    )
    return Row.model_validate({"field": found["field"], "op": op, "value": value})
