"""The one gate that every plan passes: known skills, valid parameters, no cycle, and access."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from engine import expressions
from engine.access import Access
from engine.catalog import Catalog
from engine.periods import PeriodReader, with_dates
from engine.plan import Origin, Plan, Ref, Refused, Step
from engine.run import StepRun
from skills.addresses import is_email
from skills.builtin.signatures import CHAT_REMIND, HERE
from skills.cel.dialect import members
from skills.spec import Param, SkillSpec

MAX_NESTING = 5
REPORT_SUFFIX = ".report"

# Without / and [, which mark the steps that another is expanded into.
_STEP_ID = re.compile(r"[\w.-]{1,80}")
# The parts of a judgement that are not one of the author's labels.
_JUDGES_WORDS = re.compile(r"\b(text|reason|caution|url)\b")

Lookup = Callable[[Ref], StepRun | None]


@dataclass(slots=True)
class Admitted:
    step: Step
    spec: SkillSpec
    limits: list[str]
    is_foreign: bool = False
    """Its output is, or was made from, what a page or an LLM wrote."""


def named(spec: SkillSpec, params: dict[str, Any], kind: str) -> list[str]:
    """The contacts, groups, data sets or feeds that a step names."""
    names = []
    for param in spec.params:
        if param.kind == kind and (value := params.get(param.name)):
            names += value if isinstance(value, list) else [value]
    return names


def sources(step: Step) -> Iterator[Ref]:
    """The steps whose outputs this one sees."""
    for refs in step.inputs.values():
        yield from refs
    if step.when or step.for_each or step.expressions:
        yield from (Ref(step=earlier) for earlier in step.after)


def is_bare_table(spec: SkillSpec) -> bool:
    return "Table" in spec.returns and "Summary" not in spec.returns


class Gate:
    def __init__(self, catalog: Catalog, access: Access, earlier: Lookup) -> None:
        self.catalog = catalog
        self.access = access
        self._earlier = earlier
        self.read_period: PeriodReader | None = None

    def admit(self, plan: Plan, origin: Origin) -> Plan:
        """The plan with its steps in order and their inputs filled in. Raises `Refused`."""
        steps = self.admit_steps(plan.steps, origin, to_chat=origin.chat is not None)
        workflow = self.catalog.workflows.get(steps[0].skill) if len(steps) == 1 else None
        on_failure = workflow.on_failure if workflow and plan.on_failure == "ask" else plan.on_failure
        return plan.model_copy(update={"steps": steps, "on_failure": on_failure})

    def admit_steps(
        self,
        steps: list[Step],
        origin: Origin,
        *,
        to_chat: bool = False,
        before: dict[str, StepRun] | None = None,
        depth: int = 0,
    ) -> list[Step]:
        """`before` holds steps that have run already, which these may follow."""
        known = {name: self._admitted(step) for name, step in (before or {}).items()}
        for step in _in_order(steps, set(known)):
            self._admit(step, origin, known, depth)
        if to_chat:
            used = {ref.step for each in known.values() for ref in sources(each.step) if not ref.run}
            for each in [each for name, each in known.items() if not before or name not in before]:
                if is_bare_table(each.spec) and each.step.id not in used and not each.step.for_each:
                    self._as_workbook(Ref(step=each.step.id), origin, known)
        return [each.step for name, each in known.items() if not before or name not in before]

    def check_call(
        self, spec: SkillSpec, params: dict[str, Any], supplied: list[str], inherited: list[str], origin: Origin
    ) -> list[str]:
        """Checks one call of a skill, and gives the limits of its output."""
        self.catalog.check_params(spec, params, supplied)
        workspace = self.access.workspace
        datasets, groups = named(spec, params, "dataset"), named(spec, params, "group")
        recipients = named(spec, params, "contact")
        here = HERE if spec.name == CHAT_REMIND.name else ()
        for names, known, what in (
            (datasets, workspace.datasets, "数据"),
            (groups, workspace.groups, "群"),
            (named(spec, params, "feed"), workspace.feeds, "订阅源"),
            ([name for name in recipients if not is_email(name) and name not in here], workspace.contacts, "联系人"),
        ):
            if names and (unknown := [name for name in names if name not in known]):
                raise Refused(f"没有叫「{unknown[0]}」的{what}。", "unknown_name")
        carried = [*inherited, *(f"dataset:{name}" for name in datasets)]
        limits = sorted({*carried, *([f"skill:{spec.name}"] if spec.name in workspace.skills else ())})
        self.access.check_asker(origin, limits)
        # A limit on a sending skill says who may use it, and not who may be sent to.
        self.access.check_exits(carried, recipients, groups)
        return limits

    def _admit(self, step: Step, origin: Origin, known: dict[str, Admitted], depth: int) -> None:
        spec = self.catalog.get(step.skill)
        expressions.check(step)
        if unknown := step.expressions.keys() - {param.name for param in spec.params}:
            raise Refused(f"{spec.name} 没有参数 {unknown.pop()}。", "invalid_params")
        if step.inputs or any(param.flows for param in spec.params):
            step = self._wired(step, spec, origin, known)
        self._check_employee(step)
        inherited = [limit for ref in sources(step) for limit in self._source(ref, known).limits]
        supplied = [*step.expressions, *(name for name, refs in step.inputs.items() if refs)]
        params = with_dates(spec, step.params, origin.due_at or time.time(), self.read_period)
        limits = self.check_call(spec, params, supplied, [*inherited, *origin.limits], origin)
        if workflow := self.catalog.workflows.get(spec.name):
            if depth >= MAX_NESTING:
                raise Refused(f"工作流 {spec.name} 调用了自己，或者嵌套超过了 {MAX_NESTING} 层。", "too_large")
            inside = origin.within(workflow.publisher)
            self.access.check_asker(inside, limits)
            self.admit_steps(workflow.steps, inside, depth=depth + 1)
        _check_computed_recipients(step, spec, known)
        made_from = [self._source(ref, known) for refs in step.inputs.values() for ref in refs]
        made_from += [each for text in step.expressions.values() for each in _used_by(text, step, known)]
        # A judgement is one of the author's own labels.
        is_derived = "Judgement" not in spec.returns and any(each.is_foreign for each in made_from)
        known[step.id] = Admitted(step, spec, limits, is_derived or self._brings_text(spec))

    def _brings_text(self, spec: SkillSpec) -> bool:
        workflow = self.catalog.workflows.get(spec.name)
        inner = (self.catalog.get(step.skill) for step in (workflow.steps if workflow else ()))
        return "Document" in spec.returns or any(map(self._brings_text, inner))

    def _check_employee(self, step: Step) -> None:
        if step.employee is None:
            return
        employee = self.access.workspace.employees.get(step.employee)
        if employee is None:
            raise Refused(f"没有叫「{step.employee}」的数字员工。", "unknown_name")
        if not employee.has(step.skill):
            raise Refused(f"{step.employee}不会「{self.catalog.get(step.skill).title}」。", "wrong_employee")

    def _wired(self, step: Step, spec: SkillSpec, origin: Origin, known: dict[str, Admitted]) -> Step:
        flowing = {param.name: param for param in spec.params if param.flows}
        if unknown := step.inputs.keys() - flowing.keys():
            raise Refused(f"{spec.name} 的 {unknown.pop()} 不接收前一步的结果。", "invalid_params")
        inputs: dict[str, list[Ref]] = {}
        taken = [ref for refs in step.inputs.values() for ref in refs]
        for name, param in flowing.items():
            refs = step.inputs.get(name)
            if refs is None:
                nearest = () if name in step.expressions else _nearest(step.after, param, known)
                refs = [ref for ref in nearest if ref not in taken]
                if not param.required and not param.many:
                    refs = [ref for ref in refs if not known[ref.step].step.for_each]
                # Among several parameters of one type, each takes the next step in `after`.
                if not param.many and sum(each.kind == param.kind for each in flowing.values()) > 1:
                    refs = refs[:1]
                taken += refs
            if len(refs) > 1 and not param.many:
                raise Refused(f"{step.id} 前面有不止一步的结果可以用，请在 inputs 里指明。", "invalid_params")
            if refs:
                inputs[name] = [self._fitted(ref, param, step, origin, known) for ref in refs]
        after = dict.fromkeys([*step.after, *(ref.step for refs in inputs.values() for ref in refs if not ref.run)])
        return step.model_copy(update={"inputs": inputs, "after": list(after)})

    def _fitted(self, ref: Ref, param: Param, step: Step, origin: Origin, known: dict[str, Admitted]) -> Ref:
        source = self._source(ref, known)
        is_table_to_send = param.kind == "Result" and "Table" in source.spec.returns
        if not source.spec.feeds(param) or (source.step.for_each and (not param.many or is_table_to_send)):
            raise Refused(f"{ref.step} 的结果不能交给 {step.id}。", "invalid_params")
        is_read_in_chat = step.skill == "chat.post" and not is_bare_table(source.spec)
        return self._as_workbook(ref, origin, known) if is_table_to_send and not is_read_in_chat else ref

    def _as_workbook(self, table: Ref, origin: Origin, known: dict[str, Admitted]) -> Ref:
        name = table.step + REPORT_SUFFIX
        if name not in known:
            build = Step(id=name, skill="report.build", inputs={"table": [table]})
            self._admit(build, origin, known, 0)
        elif known[name].step.inputs != {"table": [table]}:
            raise Refused(f"步骤名 {name} 另有用途，请换一个。")
        return Ref(step=name)

    def _source(self, ref: Ref, known: dict[str, Admitted]) -> Admitted:
        if not ref.run:
            return known[ref.step]
        if step := self._earlier(ref):
            return self._admitted(step)
        raise Refused(f"任务 {ref.run} 里没有 {ref.step} 这一步。", "unknown_step")

    def _admitted(self, step: StepRun) -> Admitted:
        spec = self.catalog.get(step.plan.skill)
        return Admitted(step.plan, spec, step.limits, "Document" in spec.returns)


def _used_by(expression: str, step: Step, known: dict[str, Admitted]) -> list[Admitted]:
    """The steps whose outputs it reads. All that it can see, unless it names them outright."""
    names = members(expression, "steps")
    if step.for_each and "item" in expression:
        names |= members(step.for_each, "steps")
    return [known[name] for name in step.after if name in names or not names <= set(step.after)]


def _check_computed_recipients(step: Step, spec: SkillSpec, known: dict[str, Admitted]) -> None:
    for param in spec.params:
        expression = step.expressions.get(param.name) if param.kind in ("contact", "group") else None
        if expression and any(
            each.is_foreign or ("Judgement" in each.spec.returns and _JUDGES_WORDS.search(expression))
            for each in _used_by(expression, step, known)
        ):
            raise Refused(
                f"{step.id} 的 {param.name} 不能从网页或大模型写的文字里算出来。请把发给谁写明，再用 when 决定发不发。",
                "invalid_params",
            )


def _nearest(after: list[str], param: Param, known: dict[str, Admitted]) -> list[Ref]:
    """Along each way back, the first step whose output fits."""
    found, seen, todo = [], set(), after[::-1]
    while todo:
        name = todo.pop()
        if name in known and name not in seen:
            seen.add(name)
            if known[name].spec.feeds(param):
                found.append(name)
            else:
                todo += known[name].step.after[::-1]
    # A step that another of them was made from is not sent as well, even if a condition needs it in `after`.
    made_from = {ref.step for name in found for refs in known[name].step.inputs.values() for ref in refs if not ref.run}
    return [Ref(step=name) for name in found if name not in made_from or (name in after and not param.many)]


def _in_order(steps: list[Step], seen: set[str]) -> list[Step]:
    by_id = {step.id: step for step in steps}
    if bad := next((name for name in by_id if not _STEP_ID.fullmatch(name)), None):
        raise Refused(f"步骤的 id 只能用文字、数字和 . _ -，最长 80 个字：{bad[:80]}")
    if len(by_id) < len(steps) or seen & by_id.keys():
        raise Refused("步骤的 id 不能重复。")
    graph, is_sorted = {}, True
    for step in steps:
        graph[step.id] = [*step.after, *(ref.step for refs in step.inputs.values() for ref in refs if not ref.run)]
        for earlier in graph[step.id]:
            if earlier not in seen and earlier not in by_id:
                raise Refused(f"{step.id} 要等的步骤 {earlier} 不存在。", "unknown_step")
            is_sorted &= earlier in seen
        seen.add(step.id)
    if is_sorted:
        return steps
    try:
        return [by_id[name] for name in TopologicalSorter(graph).static_order() if name in by_id]
    except CycleError as error:
        raise Refused(f"这些步骤互相等待，永远无法开始：{' → '.join(error.args[1])}", "cycle") from None
