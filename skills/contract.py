"""The `skill` decorator."""

import inspect
import math
import re
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, get_args

from pydantic import ValidationError

from skills.context import Context
from skills.errors import NotDone
from skills.faults import fix
from skills.signature import read_signature
from skills.spec import SKILL_NAME, Effect, Risk, SkillSpec

P = ParamSpec("P")
R = TypeVar("R")
Hook = TypeVar("Hook", bound=Callable[..., Any])


class Skill(Generic[P, R]):
    """A function that plans can call. It stays callable as the plain function."""

    def __init__(self, function: Callable[Concatenate[Context, P], R], **declared: Any) -> None:
        self.function = _runs_when_called(function)
        self.verifier: Callable[..., Any] | None = None
        self.undoer: Callable[..., Any] | None = None
        self.signature = read_signature(function)
        self._declared = declared
        names = {param.name for param in self.signature.params}
        for template in declared["says"]:
            if unknown := set(re.findall(r"\{(\w+)\}", template)) - names:
                raise TypeError(f"says 里的 {{{unknown.pop()}}} 不是 {function.__name__} 的参数")

    def __call__(self, ctx: Context, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(ctx, *args, **kwargs)

    def arguments(self, params: dict[str, Any]) -> dict[str, Any]:
        """A call's JSON as the function's own types. Raises `NotDone`."""
        try:
            return self.signature.parse(params)
        except ValidationError as error:
            problem = error.errors()[0]
            message = f"参数 {problem['loc'][0]} 不对：{fix(self.signature.arguments, problem)}"
            raise NotDone(message, code="invalid_params", passing=False) from None

    def verify(self, function: Hook) -> Hook:
        """Registers a check with the same parameters: has the effect really happened?"""
        self.verifier = self._hook(function)
        return function

    def undo(self, function: Hook) -> Hook:
        """Registers a function with the same parameters that puts things back."""
        self.undoer = self._hook(function)
        return function

    def _hook(self, function: Hook) -> Hook:
        names = [param.name for param in self.signature.params]
        try:
            inspect.signature(function).bind(None, **dict.fromkeys(names))
        except TypeError:
            raise TypeError(f"{function.__name__} 的参数要和技能一样：ctx, {', '.join(names)}") from None
        return _runs_when_called(function)

    @cached_property
    def spec(self) -> SkillSpec:
        return SkillSpec(
            description=inspect.getdoc(self.function) or "",
            params=self.signature.params,
            json_schema=self.signature.json_schema,
            returns=self.signature.returns,
            can_verify=self.verifier is not None,
            can_undo=self.undoer is not None,
            **self._declared,
        )


def _runs_when_called(function: Hook) -> Hook:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{function.__name__} 里不能用 yield，请用 return 返回结果")
    return function


def skill(
    name: str,
    *,
    effect: Effect = "once",
    risk: Risk = "low",
    says: Sequence[str] = (),
    needs: Sequence[str] = (),
    timeout: float = 600,
    exclusive: bool = False,
    limit: int | None = None,
) -> Callable[[Callable[Concatenate[Context, P], R]], Skill[P, R]]:
    """Makes a function a skill. Its signature is its schema, and its docstring is its description."""
    if not isinstance(name, str) or not re.fullmatch(SKILL_NAME, name):
        raise TypeError('技能要有一个小写英文的名字，比如 @skill("crm.tag")')
    for key, value, allowed in (("effect", effect, get_args(Effect)), ("risk", risk, get_args(Risk))):
        if value not in allowed:
            raise TypeError(f"{name} 的 {key} 只能是 {'、'.join(allowed)}")
    if not 0 < timeout < math.inf or (limit is not None and limit < 1):
        raise TypeError(f"{name} 的 timeout 和 limit 要是大于 0 的有限的数")
    if isinstance(says, str) or isinstance(needs, str):
        raise TypeError(f'{name} 的 says 和 needs 要写成列表，比如 says=["……"]')
    return partial(
        Skill,
        name=name,
        effect=effect,
        risk=risk,
        says=says,
        needs=needs,
        timeout=timeout,
        exclusive=exclusive,
        limit=limit,
    )
