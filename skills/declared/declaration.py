"""What the three kinds of declaration share, and how one becomes a skill."""

import inspect
import json
import keyword
import re
import shutil
from collections.abc import Callable, Iterable
from typing import Any, cast

from pydantic import Field
from pydantic_core import to_jsonable_python

from skills.context import Context
from skills.contract import Skill, skill
from skills.declared.parameters import Parameter
from skills.declared.placeholders import Filler, holes
from skills.declared.replies import is_expression, names_in
from skills.errors import NotDone
from skills.period import Period
from skills.settings import Section
from skills.spec import SKILL_NAME, Effect, Risk
from skills.values import Result

Action = Callable[[Context, dict[str, Any]], Any]

_RESERVED = ("ctx", "reply", "found", "params", "http_status")
_CONTEXT = ("key", "run_id", "requester", "scratch")
_PERIOD = ("start", "end", "last_day")


class Wrong(Exception):
    """A declaration cannot be used."""

    def __init__(self, key: str, fix: str) -> None:
        super().__init__(f"{key}：{fix}" if key else fix)


class Wording(Section):
    title: str = ""
    description: str = ""
    says: list[str] = []
    effect: Effect | None = None
    risk: Risk | None = None

    def docstring(self, otherwise: str) -> str:
        return "\n".join(filter(None, (self.title, self.description))) or otherwise


class Declaration(Wording):
    params: dict[str, Parameter] = {}
    output: Any = None
    limit: int | None = Field(None, ge=1)

    def check(self) -> None:
        for name in self.params:
            if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or keyword.iskeyword(name) or name in _RESERVED:
                raise Wrong(f"params.{name}", "不能用这个名字。请换一个英文名，中文写在 label 里")
        if any(holes(self.output, "variable")):
            raise Wrong("output", "结果会发到聊天里，不能写 ${…}；参数和答复写成 {名字}、{reply.名字}")
        if is_expression(self.output):
            self.check_test("output", self.output)
        else:
            self.check_holes("output", self.output, "reply")

    def check_holes(self, key: str, written: Any, *also: str) -> None:
        """`also` names what else is known there."""
        for variable in holes(written, "variable"):
            if variable in self.params or not re.fullmatch(r"[A-Za-z_]\w*", variable, re.ASCII):
                name = variable.removeprefix("params.")
                raise Wrong(key, f"${{…}} 只用来写环境变量；参数要写成 {{{name}}}")
        known = [*self.params, *(f"ctx.{part}" for part in _CONTEXT)]
        known += [f"{name}.{part}" for name, each in self.params.items() if each.type == "period" for part in _PERIOD]
        for path in holes(written):
            if path not in known and path.partition(".")[0] not in also:
                raise Wrong(key, f"{{{path}}} 不是它的参数。可以写的有：{'、'.join([*known, *also])}")

    def check_test(self, key: str, test: Any, *also: str) -> None:
        if not isinstance(test, str):
            self.check_holes(key, test)
            return
        known = ["reply", "params", *also, *self.params]
        try:
            unknown = names_in(test).difference(known)
        except ValueError as error:
            raise Wrong(key, str(error)) from None
        if unknown:
            raise Wrong(key, f"没有 {min(unknown)}。答复要写成 reply.名字，可以用的有：{'、'.join(known)}")

    def filler(self, ctx: Context, arguments: dict[str, Any]) -> Filler:
        values = {name: self._as_json(ctx, name, value) for name, value in arguments.items()}
        parts: dict[str, Any] = {f"ctx.{part}": str(getattr(ctx, part)) for part in _CONTEXT}
        for name, value in arguments.items():
            if self.params[name].type == "period":
                bounds = _bounds(value) if isinstance(value, Period) else (None, None, None)
                parts |= {f"{name}.{part}": bound for part, bound in zip(_PERIOD, bounds, strict=True)}
        return Filler(values | {"params": values}, parts)

    def _as_json(self, ctx: Context, name: str, value: Any) -> Any:
        if not isinstance(value, Result):
            return json.loads(json.dumps(value, default=_written))
        if self.params[name].type == "result":
            return value.text
        if len(value.files) != 1:
            raise NotDone(f"这一步要一个文件，前一步给了 {len(value.files)} 个。", code="invalid_params", passing=False)
        copy = ctx.scratch / "inputs" / name / value.files[0].name
        copy.parent.mkdir(parents=True, exist_ok=True)
        return str(shutil.copyfile(ctx.open(value.files[0]), copy))

    def _skill(self, name: str, actions: Iterable[Action | None], **declared: Any) -> Skill[..., Any]:
        hints = {param: each.hint() for param, each in self.params.items()}
        defaults = {param: each.fallback() for param, each in self.params.items() if each.is_optional}
        return assembled(name, self.docstring(name), hints, defaults, actions, says=self.says, **declared)


def _written(value: Any) -> Any:
    return str(value) if isinstance(value, Period) else to_jsonable_python(value)


def _bounds(period: Period) -> tuple[str, str, str]:
    start, end = (bound.date() if period.whole_days else bound for bound in (period.start, period.end))
    return start.isoformat(), end.isoformat(), period.last_day.isoformat()


def assembled(
    name: str,
    description: str,
    hints: dict[str, Any],
    defaults: dict[str, Any],
    actions: Iterable[Action | None],
    **declared: Any,
) -> Skill[..., Any]:
    """`actions` are the skill, its verify and its undo. They go through the decorator that plugins use."""
    if not re.fullmatch(SKILL_NAME, name):
        raise Wrong("", '技能的名字只能用小写英文、数字、下划线和点，比如 "crm.tag"')
    Argument = inspect.Parameter
    arguments = [Argument(each, Argument.KEYWORD_ONLY, default=defaults.get(each, Argument.empty)) for each in hints]
    signature = inspect.Signature([Argument("_ctx", Argument.POSITIONAL_ONLY), *arguments])

    def function(action: Action) -> Any:
        def call(ctx: Context, /, **values: Any) -> Any:
            return action(ctx, defaults | values)

        call.__name__, call.__doc__, call.__annotations__ = name, description, hints
        vars(call)["__signature__"] = signature
        return call

    run, verify, undo = (action and function(action) for action in actions)
    try:
        made = skill(name, **declared)(cast(Any, run))
    except TypeError as error:
        raise Wrong("", str(error)) from None
    if verify:
        made.verify(verify)
    if undo:
        made.undo(undo)
    return made
