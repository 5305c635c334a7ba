"""Says in Chinese what pydantic found wrong with a value."""

import difflib
import re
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
    "too_long": "最多 {max_length} 项",
    "string_too_long": "最多 {max_length} 个字",
    "string_pattern_mismatch": "太长了，或者有不能用的字符",
    "extra_forbidden": "没有这一项，请检查拼写",
    "less_than": "要小于 {lt}",
    "literal_error": "只能是 {expected}",
    "greater_than": "要大于 {gt}",
    "greater_than_equal": "不能小于 {ge}",
    "less_than_equal": "不能大于 {le}",
    "value_error": "{error}",
}


def suggestion(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f"是不是想写 {close[0]}？" if close else f"可以写的有：{'、'.join(known)}"


def toml_fault(where: object, error: Exception) -> str:
    line = re.search(r"at line (\d+)", str(error))
    if str(error).startswith(("Cannot", "Duplicate")):
        advice = "这一项或这一节前面已经写过了"
    else:
        advice = '引号、逗号和等号要用半角，括号要成对，中文的键要加引号，比如 [contacts."李总"]；路径里的 \\ 请写成 /'
    return f"{where} {f'第 {line[1]} 行' if line else '的末尾'}：不是有效的 TOML：{advice}。"


def fix(model: type[BaseModel], error: Mapping[str, Any]) -> str:
    if error["type"] == "extra_forbidden":
        section: Any = model
        for part in error["loc"][:-1]:
            section = type_at(section, part)
        known = [field.alias or name for name, field in getattr(section, "model_fields", {}).items()]
        return "没有这个设置项，" + suggestion(error["loc"][-1], known)
    return worded(error)


def worded(error: Mapping[str, Any], **own: str) -> str:
    """`own` wordings, by the type of error, are for a format other than TOML."""
    wording = (_FIXES | own).get(error["type"])
    return wording.format(**error.get("ctx", {})).replace(" or ", " 或 ") if wording else str(error["msg"])


def type_at(parent: Any, part: int | str) -> Any:
    """The declared type of one key or item, without `| None`."""
    if get_origin(parent) in (dict, list):
        found = get_args(parent)[-1]
    else:
        found = getattr(getattr(parent, "model_fields", {}).get(part), "annotation", None)
    return get_args(found)[0] if isinstance(found, UnionType) else found
