"""Reads a function's signature as a skill's parameters and output type."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, create_model

from skills.spec import Param
from skills.values import Result


@dataclass(frozen=True)
class Signature:
    params: tuple[Param, ...]
    json_schema: dict[str, Any]
    returns: tuple[str, ...]
    arguments: type[BaseModel]
    """Validates a call. Its fields go by alias, since a parameter may share a name with a model's own attribute."""

    def parse(self, params: dict[str, Any]) -> dict[str, Any]:
        values = self.arguments.model_validate(params).__dict__.values()
        return {param.name: value for param, value in zip(self.params, values, strict=True)}


def read_signature(function: Callable[..., Any]) -> Signature:
    hints = get_type_hints(function, include_extras=True)
    parameters = list(inspect.signature(function).parameters.values())
    if not parameters or getattr(hints.get(parameters[0].name), "__name__", "Context") != "Context":
        raise TypeError(f"{function.__name__} 的第一个参数必须是 ctx: Context")
    parameters = parameters[1:]
    for parameter in parameters:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD, parameter.POSITIONAL_ONLY):
            raise TypeError(f"{function.__name__} 的参数 {parameter.name} 必须是普通的具名参数")
        if parameter.name not in hints:
            raise TypeError(f"{function.__name__} 的参数 {parameter.name} 缺少类型注解，比如 {parameter.name}: str")
    types = {parameter.name: hints[parameter.name] for parameter in parameters}
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    try:
        params, schema = describe_params(types, defaults)
        return Signature(params, schema, _returns(hints.get("return", Any)), _model(types, defaults))
    except PydanticUserError as error:
        raise TypeError(f"{function.__name__} 的参数类型无法用 JSON 表示：{error.message}") from None


def describe_params(types: dict[str, Any], defaults: dict[str, Any]) -> tuple[tuple[Param, ...], dict[str, Any]]:
    """The parameters, and the JSON schema of those that do not flow."""
    literal = {name: hint for name, hint in types.items() if not _result_class(hint)}
    schema = _model(literal, defaults).model_json_schema()
    return tuple(_param(name, hint, name not in defaults, schema) for name, hint in types.items()), schema


def _model(types: dict[str, Any], defaults: dict[str, Any]) -> type[BaseModel]:
    fields: dict[str, Any] = {
        f"p{index}": (hint, Field(defaults.get(name, ...), alias=name))
        for index, (name, hint) in enumerate(types.items())
    }
    return create_model("Params", __config__=ConfigDict(extra="forbid"), **fields)


def _bare(hint: Any) -> Any:
    """Without `Annotated` and `| None`."""
    if get_origin(hint) is Annotated:
        return _bare(get_args(hint)[0])
    if get_origin(hint) in (Union, UnionType):
        options = [option for option in get_args(hint) if option is not NoneType]
        return _bare(options[0]) if len(options) == 1 else hint
    return hint


def _result_class(hint: Any) -> type[Result] | None:
    hint = _bare(hint)
    if get_origin(hint) is list:
        hint = _bare(get_args(hint)[0])
    return hint if inspect.isclass(hint) and issubclass(hint, Result) else None


def _param(name: str, hint: Any, required: bool, schema: dict[str, Any]) -> Param:
    if result := _result_class(hint):
        many = get_origin(_bare(hint)) is list
        return Param(name=name, kind=result.__name__, required=required, many=many, flows=True)
    outer = schema["properties"][name]
    whole = _resolved(outer, schema)
    many = whole.get("type") == "array"
    item = _resolved(whole.get("items", {}), schema) if many else whole
    choices = tuple(item.get("enum", ()))
    kind = "choice" if choices else item.get("format") or item.get("type", "string")
    label = outer.get("description") or whole.get("description", "")
    return Param(name=name, kind=kind, required=required, many=many, choices=choices, label=label)


def _resolved(part: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """Follows a reference, and takes a union's first member."""
    if "$ref" in part:
        return _resolved(schema["$defs"][part["$ref"].rpartition("/")[2]], schema)
    options = [option for option in part.get("anyOf", ()) if option.get("type") != "null"]
    return _resolved(options[0], schema) if options else part


def _returns(hint: Any) -> tuple[str, ...]:
    hint = _bare(hint)
    if hint is NoneType:
        return ()
    if inspect.isclass(hint) and issubclass(hint, Result):
        return tuple(base.__name__ for base in hint.__mro__ if issubclass(base, Result))
    return ("Result",)
