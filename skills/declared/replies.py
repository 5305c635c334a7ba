"""Reads what another system answered: whether it worked, and what to pass on."""

import json
import re
from typing import Annotated, Any

from pydantic import AfterValidator

from skills.cel.dialect import TYPES, Rewritten
from skills.cel.programs import ERRORS, explained, program_of, value_of
from skills.declared.placeholders import Absent, Filler, as_text, dug, holes
from skills.decoding import decoded
from skills.errors import Failure

_COMPLAINTS = ("errmsg", "errMsg", "error_msg", "errorMessage", "error.message", "message", "msg", "error", "detail")
_HINT = "对方的答复可能变了，请管理员核对 zhaoban.toml 里这个技能的写法。"


def _as_test(written: Any) -> Any:
    if not written or not isinstance(written, str | dict):
        raise ValueError('要写成 { errcode = 0 } 这样的表，或者 "reply.errcode == 0" 这样的 CEL 表达式')
    return written


Test = Annotated[Any, AfterValidator(_as_test)]
"""CEL, or a table of the values that the reply must have."""


def is_expression(output: Any) -> bool:
    return isinstance(output, str) and not any(holes(output)) and bool(re.search(r"\breply\b", output, re.ASCII))


def names_in(expression: str) -> set[str]:
    """The variables that it needs. Raises `ValueError`."""
    try:
        program_of(expression)
    except ValueError:
        raise ValueError(f"{expression} 不是有效的 CEL 表达式") from None
    return Rewritten(expression).variables - TYPES - {"optional"}


def text_of(content: bytes) -> str:
    text = decoded(content)
    return "（不是文字）" if text is None else text.replace("\r\n", "\n")


def parsed(text: str) -> Any:
    """JSON if it is an object or a list. Anything else stays text, so 1e5 and 1.10 are as they came."""
    try:
        return json.loads(text, parse_constant=str) if text.lstrip().startswith(("{", "[")) else text.strip()
    except (ValueError, RecursionError):
        return text.strip()


def _evaluated(expression: str, filler: Filler) -> Any:
    try:
        return value_of(program_of(expression), {name: filler.values[name] for name in names_in(expression)})
    except KeyError as error:
        raise Absent(str(error.args[0])) from None
    except ERRORS as error:
        raise Failure(f"算不出 {expression}：{filler.quoted(explained(error, most=None))}。") from None


def passes(test: Any, filler: Filler) -> bool:
    """Raises `Failure` if the reply lacks what the test looks at, which is neither a yes nor a no."""
    reply = filler.values["reply"]
    try:
        verdict = _evaluated(test, filler) if isinstance(test, str) else _has(reply, test, filler)
    except Failure as failure:
        message = f"看不懂答复：{failure}答复是：{filler.quoted(reply) or '（空）'}。"
        raise Failure(message, code="bad_reply", hint=_HINT) from None
    if not isinstance(verdict, bool):
        raise Failure(f"{test} 的结果不是 true 或 false。", code="bad_reply", hint=_HINT)
    return verdict


def _has(reply: Any, expected: dict[str, Any], filler: Filler) -> bool:
    """Compared as text, since one API writes 0 and the next "0"."""
    return all(
        _has(dug(reply, path), value, filler)
        if isinstance(value, dict)
        else as_text(dug(reply, path)) == as_text(filler.value(value))
        for path, value in expected.items()
    )


def reports_error(reply: Any) -> bool:
    """In one of the ways that mean the same everywhere. `code` does not: it may be 0, 1, 200 or an article's."""
    if not isinstance(reply, dict):
        return False
    codes = (as_text(reply.get(key)) for key in ("errcode", "errCode"))
    return any(code.strip("0") for code in codes) or any(reply.get(key) is False for key in ("success", "ok"))


def complaint(filler: Filler) -> str:
    """The reason that the reply gives, or else its beginning."""
    reply = filler.values["reply"]
    for path in _COMPLAINTS:
        try:
            words = dug(reply, path)
        except Absent:
            continue
        if words and isinstance(words, str):
            code = next(
                (f"（{key} {filler.quoted(reply[key], 40)}）" for key in ("errcode", "code") if key in reply), ""
            )
            return filler.quoted(words) + code
    return filler.quoted(reply)


def output_of(written: Any, filler: Filler, *, has_effect: bool) -> Any:
    try:
        value = _evaluated(written, filler) if is_expression(written) else filler.value(written)
    except Failure as failure:
        if has_effect:
            # The effect stands, and a failure would invite someone to repeat it.
            return f"已经办好，但没能从答复里取出结果：{failure}"
        raise Failure(f"没能从答复里取出结果：{failure}", code="bad_reply", hint=_HINT) from None
    return filler.hidden(value)
