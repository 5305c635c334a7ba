"""Every skill that a plan may name: the coordinator's own, its workflows, and those that only nodes have."""

from collections.abc import Iterable
from typing import Any

import jsonschema_rs

from engine.plan import Refused, storable
from engine.workflows import Workflow
from skills.schemas import validator_of, worded
from skills.spec import SkillSpec


class BadParameter(Refused):
    """`why` is `None` for one that is missing."""

    def __init__(self, spec: SkillSpec, param: str, why: str | None = None) -> None:
        self.skill, self.param, self.why = spec.name, param, why
        self.flows = any(each.flows for each in spec.params if each.name == param)
        missing = f"缺少{'前一步的结果' if self.flows else f'参数 {param}'}。"
        super().__init__(f"{spec.name} " + (f"的参数 {param} 不对：{why}" if why else missing), "invalid_params")


class Catalog:
    def __init__(self, own: Iterable[SkillSpec], workflows: Iterable[Workflow] = ()) -> None:
        self.replace(own, workflows)
        self.specs = dict(self._own)
        """Replaced, never changed, so that other threads can read it and can tell when it is new."""
        self._validators: dict[str, jsonschema_rs.Validator] = {}

    def replace(self, own: Iterable[SkillSpec], workflows: Iterable[Workflow]) -> None:
        """What the coordinator's workspace has. It is in force from the next `learn`."""
        specs, by_name = {spec.name: spec for spec in own}, {}
        for workflow in workflows:
            if specs.setdefault(workflow.spec.name, workflow.spec) is not workflow.spec:
                raise workflow.name_taken()
            by_name[workflow.spec.name] = workflow
        self._own, self.workflows = specs, by_name

    def learn(self, online: Iterable[SkillSpec], offline: Iterable[SkillSpec]) -> None:
        """Takes in the nodes' skills. A version stands for as long as an online node has it."""
        offered = list(online)
        learned = {spec.name: spec for spec in (*offline, *reversed(offered))}
        for spec in offered:
            if (known := self.specs.get(spec.name)) and known.version == spec.version:
                learned[spec.name] = spec
        specs = learned | self._own
        if specs != self.specs:
            self.specs = specs

    def get(self, name: str) -> SkillSpec:
        spec = self.specs.get(name)
        if spec is None:
            raise Refused(f"没有叫 {name} 的技能。", "unknown_skill")
        return spec

    def check_params(self, spec: SkillSpec, params: dict[str, Any], supplied: Iterable[str]) -> None:
        """`supplied` names the parameters that get their values from elsewhere."""
        for param in spec.params:
            if param.required and param.name not in params and param.name not in supplied:
                raise BadParameter(spec, param.name)
        if not params:
            return
        try:
            storable(params)
        except ValueError:
            raise Refused(f"{spec.name} 的参数嵌套得太深，或者含有无法保存的内容。", "invalid_params") from None
        validator = self._validators.get(spec.version) or self._validators.setdefault(spec.version, validator_of(spec))
        if not validator.is_valid(params):
            error = next(iter(validator.iter_errors(params)))
            if not error.instance_path:
                names = "、".join(param.name for param in spec.params if not param.flows) or "无"
                unknown = "、".join(name for name in params if name not in spec.json_schema.get("properties", ()))
                raise Refused(f"{spec.name} 没有参数 {unknown}。可以写的有：{names}。", "invalid_params")
            why = f"{worded(error)[:200]}（现在是 {str(error.instance)[:80]}）"
            raise BadParameter(spec, str(error.instance_path[0]), why)
