"""Resolves a step that is due: its real parameters, its limits, and the yeses that it needs."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from engine import expressions
from engine.core.turn import Child, Clearance, Consent
from engine.gate import Gate, Lookup, named, sources
from engine.plan import MAX_STEPS, Ref, Refused, Step
from engine.run import Run, StepRun, Terms
from skills.builtin.signatures import PLAN_REST
from skills.spec import SkillSpec
from skills.values import Result, files_in

_BASIS = ("dataset", "period", "where", "contact", "group", "feed", "url")


@dataclass(frozen=True)
class Pin:
    """What a skill in the coordinator would act on, fixed when the step first becomes due."""

    value: Any
    lines: list[str]
    limits: list[str] = field(default_factory=list)


Pinner = Callable[[Run, dict[str, Any], Any], Pin]
"""From the run, the parameters and the value pinned before, if any. Raises `Refused`."""


class Clearing:
    """The core's `Rules`."""

    def __init__(self, gate: Gate, earlier: Lookup, pinners: Mapping[str, Pinner]) -> None:
        self._gate = gate
        self._access = gate.access
        self._workspace = gate.access.workspace
        self._earlier = earlier
        self._pinners = pinners
        self.can_replan = False

    def earlier(self, ref: Ref) -> StepRun | None:
        return self._earlier(ref)

    def is_admin(self, person: str | None) -> bool:
        return self._access.is_admin(person)

    def clear(self, run: Run, step: StepRun) -> Clearance:
        plan = step.plan
        spec = self._gate.catalog.get(plan.skill)
        inherited = [limit for ref in sources(plan) for limit in self._source(run, ref).limits]
        if step.parent:
            own = f"skill:{plan.skill}"
            inherited += [limit for limit in run.by_id[step.parent].limits if limit != own]
        variables = self._variables(run, step) if plan.when or plan.for_each or plan.expressions else {}
        if plan.for_each:
            return self._clear_each(run, step, spec, variables, inherited)
        if not _holds(plan.when, variables):
            return Clearance(inherited)
        clearance = self._clear_call(run, step, spec, variables, inherited, step.pinned)
        if workflow := self._gate.catalog.workflows.get(spec.name):
            assert clearance.terms
            scope = {"params": workflow.defaults | clearance.terms.params}
            steps = self._gate.admit_steps(workflow.steps, run.origin, to_chat=run.origin.chat is not None)
            clearance.children = [Child(_renamed(each, f"{step.id}/"), scope) for each in steps]
        clearance.plans_the_rest = spec.name == PLAN_REST.name
        return clearance

    def _source(self, run: Run, ref: Ref) -> StepRun:
        source = self._earlier(ref) if ref.run else run.by_id[ref.step]
        if source is None or (ref.run and source.state != "succeeded"):
            raise Refused("前一个请求没有做出结果，请重新说一遍要什么。", "no_input")
        return source

    def _variables(self, run: Run, step: StepRun) -> dict[str, Any]:
        outputs = {name.rpartition("/")[2]: run.by_id[name].output for name in step.plan.after}
        return step.scope | {"steps": outputs}

    def _clear_each(
        self, run: Run, step: StepRun, spec: SkillSpec, variables: dict[str, Any], inherited: list[str]
    ) -> Clearance:
        """`when` picks among the items, and one question covers them all."""
        plan = step.plan
        items = expressions.evaluate(plan.for_each or "", variables)
        if not isinstance(items, list):
            raise Refused(f"for_each 的 {plan.for_each} 不是一个列表。", "expression")
        if len(items) > MAX_STEPS:
            raise Refused(f"for_each 最多 {MAX_STEPS} 项，这里有 {len(items)} 项。", "too_large")
        children, limits = [], set(inherited)
        wanted: dict[str, list[Consent]] = {}
        for index, item in enumerate(items):
            if _holds(plan.when, variables | {"item": item}):
                each = self._clear_call(run, step, spec, variables | {"item": item}, inherited, None)
                child = plan.model_copy(update={"id": f"{step.id}[{index}]", "for_each": None, "when": None})
                children.append(Child(child, step.scope | {"item": item}, [one.digest for one in each.consents]))
                limits.update(each.limits)
                for consent in each.consents:
                    wanted.setdefault(consent.kind, []).append(consent)
        consents = [_merged(alike) for alike in wanted.values()]
        return Clearance(sorted(limits), Terms({}, spec.version, spec.effect), consents, children=children)

    def _clear_call(
        self, run: Run, step: StepRun, spec: SkillSpec, variables: dict[str, Any], inherited: list[str], pinned: Any
    ) -> Clearance:
        plan = step.plan
        params: dict[str, Any] = dict(plan.params)
        flowing: dict[str, Any] = {}
        for param in spec.params:
            if expression := plan.expressions.get(param.name):
                value = expressions.evaluate(expression, variables)
                if value is not None or param.required:
                    (flowing if param.flows else params)[param.name] = value
            elif refs := plan.inputs.get(param.name):
                outputs = self._outputs(run, refs)
                flowing[param.name] = outputs if param.many else outputs[0]
        limits = self._gate.check_call(spec, params, list(flowing), inherited, run.origin)
        terms = Terms(params | flowing, spec.version, spec.effect, spec.can_verify, spec.can_undo, plan.node)
        for name in named(spec, params, "dataset"):
            terms.node = terms.node or self._workspace.datasets[name].node
            if self._may_unmask(run, name):
                terms.unmasked = True
                limits.append(f"unmasked:{name}")
        pin = pinner(run, params, pinned) if (pinner := self._pinners.get(spec.name)) else None
        if pin:
            limits = sorted({*limits, *pin.limits})
        consents = self._consents(run, spec, terms, flowing, pin, limits)
        return Clearance(limits, terms, consents, pin.value if pin else None)

    def _outputs(self, run: Run, refs: list[Ref]) -> list[Any]:
        found = (self._source(run, ref) for ref in refs)
        outputs = (output for each in found for output in (each.output or () if each.plan.for_each else [each.output]))
        return [output for output in outputs if output is not None]

    def _may_unmask(self, run: Run, dataset: str) -> bool:
        """Only if everyone that the run can reach may see personal details whole."""
        limit, origin = [f"unmasked:{dataset}"], run.origin
        if not self._workspace.datasets[dataset].unmasked_for or not self._access.may_receive(origin.person, limit):
            return False
        for step in run.steps:
            spec = self._gate.catalog.get(step.plan.skill)
            recipients = self._workspace.receivers(named(spec, step.plan.params, "contact"))
            if step.plan.expressions or named(spec, step.plan.params, "group") or spec.name == PLAN_REST.name:
                return False
            if not all(self._access.may_receive(self._workspace.contact_of(name), limit) for name in recipients):
                return False
        return origin.chat is None or self._access.may_show(origin.chat, limit)

    def _consents(
        self, run: Run, spec: SkillSpec, terms: Terms, flowing: dict[str, Any], pin: Pin | None, limits: list[str]
    ) -> list[Consent]:
        config = self._workspace.skills.get(spec.name)
        is_risky = spec.risk == "high" or bool(config and config.approvals)
        if spec.effect == "none" and not is_risky:
            return []
        consents = []
        results = [each for value in flowing.values() for each in (value if isinstance(value, list) else [value])]
        if cautions := [each["caution"] for each in results if isinstance(each, dict) and each.get("caution")]:
            consents.append(Consent("caution", _digest(cautions), cautions))
        recipients = self._workspace.receivers(named(spec, terms.params, "contact"))
        outsiders = [name for name in recipients if self._workspace.contact_of(name) is None]
        if is_risky or (outsiders and spec.name not in self._gate.catalog.workflows):
            approvers, needed = self._access.approvers(run.origin, limits), (config and config.approvals) or 1
            if len(approvers) < needed:
                raise Refused(
                    f"「{spec.title}」需要发起人以外的 {needed} 位审批人批准，但现在没有这么多合适的审批人。"
                    '请管理员在 zhaoban.toml 里给联系人加上 role = "approver"。',
                    "no_approver",
                )
            lines = [
                *(pin.lines if pin else self._shown(spec, terms.params)),
                f"技能：{spec.name}（版本 {spec.version}）",
            ]
            digest = _digest([terms.params, lines, pin.value if pin else None])
            consents.append(
                Consent("approval", digest, lines, approvers, needed, (config.approval_hours if config else 24) * 3600)
            )
        return consents

    def _shown(self, spec: SkillSpec, params: dict[str, Any]) -> list[str]:
        lines = []
        for param in spec.params:
            value = params.get(param.name)
            if value is None:
                continue
            values = value if isinstance(value, list) and param.many else [value]
            if param.flows:
                shown = [file.name for file in files_in(values)] or [
                    Result.model_validate(each).text for each in values
                ]
            elif param.kind == "contact":
                shown = [self._with_address(name) for name in self._workspace.receivers(values)]
            else:
                shown = [each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in values]
            label = param.label or {"to": "发给", "cc": "抄送", "content": "内容"}.get(param.name, param.name)
            lines.append(f"{label}：{'、'.join(shown)}")
        return lines

    def _with_address(self, name: str) -> str:
        contact = self._workspace.contacts.get(name)
        if contact and contact.email:
            return f"{name} <{contact.email}>"
        return name if self._workspace.contact_of(name) else f"{name}（不在通讯录里）"

    def check_change(self, run: Run, step: Step) -> None:
        supplied = [*step.expressions, *step.inputs]
        inherited = [limit for ref in sources(step) for limit in self._source(run, ref).limits]
        self._gate.check_call(self._gate.catalog.get(step.skill), step.params, supplied, inherited, run.origin)

    def review(self, run: Run, steps: list[Step], replaced: list[StepRun]) -> tuple[list[Step], list[str]]:
        done = {step.id: step for step in run.steps if step.state == "succeeded"}
        if any(step.when or step.for_each or step.expressions or step.skill == PLAN_REST.name for step in steps):
            raise Refused("新的计划只能用普通的步骤。")
        prefix, own = f"plan{run.holds}-", {step.id for step in steps}
        steps = [_renamed(step, prefix, own) for step in steps]
        steps = self._gate.admit_steps(steps, run.origin, before=done)
        asked = [step.plan for step in replaced]
        basis = {value for step in run.steps for value in self._basis(step.plan)}
        effects = [step for step in steps if self._gate.catalog.get(step.skill).effect != "none"]
        is_as_asked = all({*self._basis(step)} <= basis for step in steps)
        for step in effects:
            twin = next((old for old in asked if (old.skill, old.params) == (step.skill, step.params)), None)
            is_as_asked &= twin is not None and not (twin.when or twin.expressions or twin.for_each)
            asked = [old for old in asked if old is not twin]
        # Dropping an effect that was asked for would end the run as if it were done.
        dropped = [old for old in asked if self._gate.catalog.get(old.skill).effect != "none"]
        if not dropped and (not effects or is_as_asked):
            return steps, []
        return steps, [*map(self._line, steps), *(f"不再做：{self._line(old)}" for old in dropped)]

    def _basis(self, step: Step) -> list[str]:
        """What data a step covers and whom it reaches. Leaving a period or a filter out counts as a change too."""
        params = (each for each in self._gate.catalog.get(step.skill).params if each.kind in _BASIS)
        return [json.dumps([each.kind, step.params.get(each.name)], sort_keys=True) for each in params]

    def _line(self, step: Step) -> str:
        spec = self._gate.catalog.get(step.skill)
        details = "；".join(self._shown(spec, step.params))
        return f"{spec.title}（{details}）" if details else spec.title


def _holds(condition: str | None, variables: dict[str, Any]) -> bool:
    value = True if condition is None else expressions.evaluate(condition, variables)
    if not isinstance(value, bool):
        raise Refused(f"条件 {condition} 的结果不是 true 或 false。", "expression")
    return value


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def _merged(consents: list[Consent]) -> Consent:
    first = consents[0]
    common = [line for line in first.lines if all(line in each.lines for each in consents)]
    own = ("；".join(line for line in each.lines if line not in common) for each in consents)
    lines = [f"共 {len(consents)} 项", *filter(None, own), *common] if first.kind == "approval" else first.lines
    approvers = [name for name in first.approvers if all(name in each.approvers for each in consents)]
    digest = _digest([each.digest for each in consents]) if first.kind == "approval" else first.digest
    return Consent(first.kind, digest, lines, approvers, first.needed, first.seconds)


def _renamed(step: Step, prefix: str, among: set[str] | None = None) -> Step:
    """With a prefix on its id and on those that it refers to, or on those `among` them."""

    def new(name: str) -> str:
        return prefix + name if among is None or name in among else name

    inputs = {name: [ref if ref.run else Ref(step=new(ref.step)) for ref in refs] for name, refs in step.inputs.items()}
    return step.model_copy(update={"id": new(step.id), "after": [new(name) for name in step.after], "inputs": inputs})
