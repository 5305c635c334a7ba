"""Says in Chinese what is wrong with a setting of zhaoban.toml."""

import difflib
from collections.abc import Mapping
from types import UnionType
from typing import Any, get_args, get_origin

from pydantic import BaseModel

_FIXES = {
    "missing": "缺少这一项，请补上",
    "string_type": "要写成带引号的文字",
    "string_too_short": "不能为空",
    "int_parsing": "要写成整数",
    "int_type": "要写成整数",
    "int_from_float": "要写成整数",
    "float_parsing": "要写成数字",
    "float_type": "要写成数字",
    "bool_type": "要写成 true 或 false",
    "date_type": "要写成 2027-01-04 这样的日期",
    "url_type": "要写成带引号的网址",
    "bool_parsing": "要写成 true 或 false",
    "list_type": '要写成列表，比如 ["甲", "乙"]',
    "dict_type": "要写成一个表，比如 [名字] 一节",
    "model_type": "要写成一个表，比如 [名字] 一节",
    "date_from_datetime_parsing": "要写成 2027-01-04 这样的日期",
    "url_parsing": "要写成以 https:// 或 http:// 开头的网址",
    "url_scheme": "要写成以 https:// 或 http:// 开头的网址",
    "too_short": "不能为空",
    "literal_error": "只能是 {expected}",
    "greater_than": "要大于 {gt}",
    "greater_than_equal": "不能小于 {ge}",
    "less_than_equal": "不能大于 {le}",
    "value_error": "{error}",
}


def suggestion(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f"是不是想写 {close[0]}？" if close else f"可以写的有：{'、'.join(known)}"


def fix(model: type[BaseModel], error: Mapping[str, Any]) -> str:
    if error["type"] == "extra_forbidden":
        section: Any = model
        for part in error["loc"][:-1]:
            section = type_at(section, part)
        known = [field.alias or name for name, field in getattr(section, "model_fields", {}).items()]
        return "没有这个设置项，" + suggestion(error["loc"][-1], known)
    wording = _FIXES.get(error["type"])
    return wording.format(**error.get("ctx", {})).replace(" or ", " 或 ") if wording else str(error["msg"])


def type_at(parent: Any, part: int | str) -> Any:
    """The declared type of one key or item, without `| None`."""
    if get_origin(parent) in (dict, list):
        found = get_args(parent)[-1]
    else:
        found = getattr(getattr(parent, "model_fields", {}).get(part), "annotation", None)
    return get_args(found)[0] if isinstance(found, UnionType) else found
