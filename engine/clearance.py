"""Resolves a step that is due: its real parameters, its limits, and the yeses that it needs."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import structlog

from engine import drafts, expressions, mending, proposals
from engine.consents import cautions_of, consents_for, merged, shown
from engine.core.turn import Child, Clearance, Consent
from engine.database import STORE_ERRORS
from engine.gate import Gate, Lookup, named, sources
from engine.periods import with_dates
from engine.plan import MAX_STEPS, Origin, Ref, Refused, Step
from engine.restores import Restore
from engine.run import Run, StepRun, Terms
from skills.builtin.signatures import PLAN_REST
from skills.spec import SkillSpec
from skills.values import File, files_in
from skills.workspace import Workspace

INTERNAL = "照办内部出错了，请管理员看看主机的日志。"

_LOOKS_AT_DOUBT = re.compile(r"\.(caution|confidence)\b")

log = structlog.get_logger()


@dataclass(frozen=True)
class Pin:
    """What a skill in the coordinator would act on, fixed when the step first becomes due."""

    value: Any
    lines: list[str]
    limits: list[str] = field(default_factory=list)
    approvals: int = 0
    """How many it needs at least."""


Pinner = Callable[[Run, dict[str, Any], Any], Pin]
"""From the run, the parameters and the value pinned before, if any. Raises `Refused`."""


class Clearing:
    """The core's `Rules`."""

    def __init__(self, gate: Gate, earlier: Lookup, pinners: Mapping[str, Pinner]) -> None:
        self._gate = gate
        self._access = gate.access
        self._earlier = earlier
        self._pinners = pinners
        self.can_replan = False
        self.restore: Restore | None = None
        self.is_kept: Callable[[File], bool] = lambda _: True

    @property
    def _workspace(self) -> Workspace:
        return self._access.workspace

    def earlier(self, ref: Ref) -> StepRun | None:
        return self._earlier(ref)

    def is_admin(self, person: str | None) -> bool:
        return self._access.is_admin(person)

    def era(self, run: Run) -> str:
        return self.restore.era(run) if self.restore else ""

    def clear(self, run: Run, step: StepRun) -> Clearance:
        try:
            clearance = self._clear(run, step)
            if self.restore and self.restore.doubts(run):
                self._ask_to_go_on(self.restore, run, step, clearance)
            return clearance
        except (Refused, *STORE_ERRORS):
            raise
        except Exception:
            # It would be raised again with each report of the step before, and take other runs' reports with it.
            log.exception("clearing_failed", run=run.id, step=step.id)
            raise Refused(INTERNAL, "internal") from None

    def _ask_to_go_on(self, restore: Restore, run: Run, step: StepRun, clearance: Clearance) -> None:
        """Before any other question. The yes stands for the whole run, so the question names what else is left."""
        terms, specs = clearance.terms, self._gate.catalog.specs
        if terms and (clearance.consents or (terms.effect != "none" and clearance.children is None)):
            details = shown(self._workspace, specs[step.plan.skill], terms.params)
            left = (specs.get(each.plan.skill) for each in run.at(run.index.unfinished) if each is not step)
            if titles := dict.fromkeys(spec.title for spec in left if spec and spec.effect != "none"):
                details.append(f"继续的话，还会接着办：{'、'.join(titles)}")
            clearance.consents.insert(0, restore.consent(self._workspace, run, details))

    def _clear(self, run: Run, step: StepRun) -> Clearance:
        plan = step.plan
        spec = self._gate.catalog.get(plan.skill)
        inherited = [limit for ref in sources(plan) for limit in self._source(run, ref).limits]
        inherited += run.origin.limits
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
            clearance.terms.publisher, inside = workflow.publisher, _origin_at(run, step).within(workflow.publisher)
            self._access.check_asker(inside, clearance.limits)
            steps = self._gate.admit_steps(workflow.steps, inside, to_chat=run.origin.chat is not None)
            clearance.children = [Child(each.renamed(f"{step.id}/"), scope) for each in steps]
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
        consents = [merged(alike) for alike in wanted.values()]
        return Clearance(sorted(limits), Terms({}, spec.version, spec.effect), consents, children=children)

    def _clear_call(
        self, run: Run, step: StepRun, spec: SkillSpec, variables: dict[str, Any], inherited: list[str], pinned: Any
    ) -> Clearance:
        plan, origin = step.plan, _origin_at(run, step)
        params: dict[str, Any] = dict(plan.params)
        flowing: dict[str, Any] = {}
        for param in spec.params:
            if expression := plan.expressions.get(param.name):
                if param.kind == "url" and self._access.is_limited(inherited):
                    raise Refused("有权限限制的内容不能写进网址，那样会带到外面去。", "forbidden")
                value = expressions.evaluate(expression, variables)
                if value is not None or param.required:
                    (flowing if param.flows else params)[param.name] = value
            elif refs := plan.inputs.get(param.name):
                outputs = self._outputs(run, refs)
                flowing[param.name] = outputs if param.many else outputs[0]
        if gone := next((file for file in files_in(flowing) if not self.is_kept(file)), None):
            raise Refused(f"「{gone.name}」过了保留期，已经清理掉了。请重新说一遍要什么。", "nothing")
        params = self._dated(run, spec, params)
        limits = self._gate.check_call(spec, params, list(flowing), inherited, origin)
        terms = Terms(params | flowing, spec.version, spec.effect, spec.can_verify, spec.can_undo, plan.node)
        for name in named(spec, params, "dataset"):
            terms.node = terms.node or self._workspace.datasets[name].node
            if self._may_unmask(run, origin, name):
                terms.unmasked = True
                limits.append(f"unmasked:{name}")
        pin = pinner(run, params, pinned) if (pinner := self._pinners.get(spec.name)) else None
        if pin:
            limits = sorted({*limits, *pin.limits})
            self._access.check_asker(Origin(publishers=origin.publishers), pin.limits)
        pinned, lines, least = (pin.value, pin.lines, pin.approvals) if pin else (None, None, 0)
        consents = consents_for(self._gate, run.origin, spec, terms.params, limits, pinned, lines, least)
        if spec.effect != "none":
            is_to_be_approved = any(each.kind == "approval" for each in consents)
            previews = drafts.previews(run, plan, is_to_be_approved=is_to_be_approved)
            consents = [*previews, *self._doubts(run, step, consents), *consents]
            if not is_to_be_approved:
                terms.params = drafts.marked(run, plan, terms.params)
        return Clearance(limits, terms, consents, pinned)

    def _doubts(self, run: Run, step: StepRun, asked: list[Consent]) -> list[Consent]:
        """About the results that its expressions see, unless it looks at that itself."""
        # An item has lost the `when` that picked it.
        plan = loop if step.parent and (loop := run.by_id[step.parent].plan).for_each else step.plan
        written = " ".join(filter(None, [plan.when, plan.for_each, *plan.expressions.values()]))
        if not written or _LOOKS_AT_DOUBT.search(written):
            return []
        outputs = self._outputs(run, [Ref(step=name) for name in plan.after])
        return cautions_of(outputs, but=[line for each in asked for line in each.lines])

    def _dated(self, run: Run, spec: SkillSpec, params: dict[str, Any]) -> dict[str, Any]:
        return with_dates(spec, params, run.origin.due_at or run.created_at, self._gate.read_period)

    def _outputs(self, run: Run, refs: list[Ref]) -> list[Any]:
        found = (self._source(run, ref) for ref in refs)
        outputs = (output for each in found for output in (each.output or () if each.plan.for_each else [each.output]))
        return [output for output in outputs if output is not None]

    def _may_unmask(self, run: Run, origin: Origin, dataset: str) -> bool:
        """Only if everyone that the run can reach may see personal details whole."""
        limit, people = [f"unmasked:{dataset}"], [origin.person, *filter(None, [origin.author]), *origin.publishers]
        if not self._workspace.datasets[dataset].unmasked_for:
            return False
        if not all(self._access.may_receive(each, limit) for each in people):
            return False
        for step in run.steps:
            spec = self._gate.catalog.get(step.plan.skill)
            recipients = self._workspace.receivers(named(spec, step.plan.params, "contact"))
            if step.plan.expressions or named(spec, step.plan.params, "group") or spec.name == PLAN_REST.name:
                return False
            if not all(self._access.may_receive(self._workspace.contact_of(name), limit) for name in recipients):
                return False
        return origin.chat is None or self._access.may_show(origin.chat, limit)

    def check_change(self, run: Run, step: Step) -> None:
        mending.check_within_approval(self._gate, run, step)
        supplied = [*step.expressions, *step.inputs]
        inherited = [limit for ref in sources(step) for limit in self._source(run, ref).limits]
        inherited += run.origin.limits
        spec = self._gate.catalog.get(step.skill)
        self._gate.check_call(spec, self._dated(run, spec, step.params), supplied, inherited, run.origin)

    def review(self, run: Run, steps: list[Step], replaced: list[StepRun]) -> tuple[list[Step], list[str]]:
        return proposals.review(self._gate, run, steps, replaced)


def _origin_at(run: Run, step: StepRun) -> Origin:
    """With the publishers of the workflows that the step is in."""
    origin = run.origin
    while step.parent:
        step = run.by_id[step.parent]
        origin = origin.within(step.terms.publisher if step.terms else None)
    return origin


def _holds(condition: str | None, variables: dict[str, Any]) -> bool:
    value = True if condition is None else expressions.evaluate(condition, variables)
    if not isinstance(value, bool):
        raise Refused(f"条件 {condition} 的结果不是 true 或 false。", "expression")
    return value
