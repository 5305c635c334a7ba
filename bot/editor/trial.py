"""A dry run. The engine's core works through a run that is never stored, and only steps that read are carried out."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from bot.api.sight import Viewer
from bot.editor.checking import names_in
from engine import core
from engine.clearance import Clearing
from engine.consents import shown
from engine.core import flow, tries
from engine.core.turn import Clearance
from engine.engine import Engine
from engine.events import Decided
from engine.gate import Gate
from engine.plan import Origin, Plan, Ref, Refused
from engine.run import Run, StepRun
from engine.store import Tx
from skills.errors import Diagnosis
from skills.spec import SkillSpec
from skills.values import Result

MAX_SECONDS = 60
MAX_READS = 50
MAX_TEXT = 2000

State = Literal["done", "would", "skipped", "unknown", "failed", "unreached"]


@dataclass
class Tried:
    id: str
    skill: str
    state: State
    """`would` is a step with an effect. `unknown` depends on what such a step would have given."""
    params: dict[str, str] = field(default_factory=dict)
    """As they came out, and as an approval would show them."""
    notes: list[str] = field(default_factory=list)
    text: str = ""
    files: list[str] = field(default_factory=list)
    run: str | None = None


class _Rules(Clearing):
    """Notes the yeses that a step would wait for, instead of waiting."""

    def __init__(self, gate: Gate, engine: Engine) -> None:
        super().__init__(gate, lambda _: None, engine.pinners)
        self.notes: dict[str, list[str]] = {}
        self.held_back: set[str] = set()
        self.unknown: set[str] = set()

    def clear(self, run: Run, step: StepRun) -> Clearance:
        self.spread_doubt(run)
        used = names_in(step.plan, "steps")
        if any(self.is_unknown(run.by_id[name], run) for name in step.plan.after if name.rpartition("/")[2] in used):
            self.unknown.add(step.id)
            return Clearance([])
        clearance = super().clear(run, step)
        self.notes[step.id] = [
            f"要先等 {each.needed} 位审批人批准（{'、'.join(each.approvers)}）"
            if each.kind == "approval"
            else f"会先请发起人确认：{'；'.join(each.lines)}"
            for each in clearance.consents
        ]
        if clearance.plans_the_rest or (clearance.consents and clearance.children is None):
            self.held_back.add(step.id)
        return replace(clearance, consents=[], plans_the_rest=False)

    def is_unknown(self, step: StepRun, run: Run) -> bool:
        """Whether its output would be another in a real run."""
        parts = (step.children or [])[0 if step.plan.for_each else -1 :]
        is_made_up = step.id in self.held_back or step.id in self.unknown
        return is_made_up or any(self.is_unknown(run.by_id[name], run) for name in parts)

    def spread_doubt(self, run: Run) -> None:
        """A step that was skipped only for want of an unknown one is unknown too."""
        for step in run.steps if self.unknown else ():
            if step.state == "skipped" and step.id not in self.notes and self.unknown.intersection(step.plan.after):
                self.unknown.add(step.id)


class Trial:
    def __init__(self, engine: Engine, gate: Gate, origin: Origin, viewer: Viewer) -> None:
        self._engine = engine
        self._viewer = viewer
        self._gate = gate
        self._origin = origin
        self._rules = _Rules(gate, engine)
        self._reads: dict[str, str] = {}
        """The real run of each step that has been carried out."""
        self._deadline = time.monotonic() + MAX_SECONDS

    async def of(self, plan: Plan) -> list[Tried]:
        """Raises `Refused` if the gate does."""
        write = self._engine.store.write
        plan = plan.model_copy(update={"on_failure": "stop"})
        run = await write(
            lambda tx: core.start("trial", self._gate.admit(plan, self._origin), self._origin, self._rules, tx.now).run
        )
        while not run.ending and (due := [step for step in run.steps if step.live]):
            outcomes = await asyncio.gather(*(self._outcome(run, step) for step in due))
            await write(partial(self._settle, run, list(zip(due, outcomes, strict=True))))
        return await asyncio.to_thread(self._report, run)

    async def _outcome(self, run: Run, step: StepRun) -> Any:
        rules, refs = self._rules, [ref for refs in step.plan.inputs.values() for ref in refs]
        if step.has_effect or step.id in rules.held_back:
            rules.held_back.add(step.id)
        elif any(rules.is_unknown(run.by_id[ref.step], run) for ref in refs):
            rules.unknown.add(step.id)
        else:
            try:
                return await self._read(run, step)
            except Refused as refusal:
                return Diagnosis(code=refusal.code, message=str(refusal))
        return Result(text=f"（「{self._spec(step).title}」的结果）").model_dump()

    async def _read(self, run: Run, step: StepRun) -> Any:
        engine = self._engine

        def submit(tx: Tx) -> str:
            assert step.terms
            spec = engine.catalog.get(step.plan.skill)
            if spec.effect != "none" or spec.version != step.terms.version:
                raise Refused("这个技能刚刚变了，请再试一次。")
            if not self._viewer.may_receive(step.limits):
                raise Refused("这一步的内容有权限限制，你不能查看。", "forbidden")
            if len(self._reads) >= MAX_READS:
                raise Refused(f"试运行最多真的执行 {MAX_READS} 步，到这里就停了。")
            flowing = {param.name for param in spec.params if param.flows}
            computed = {name: step.terms.params.get(name) for name in flowing & step.plan.expressions.keys()}
            alone: dict[str, Any] = {
                "id": "trial",
                "params": {name: value for name, value in step.terms.params.items() if name not in flowing},
                "inputs": {
                    name: [real for ref in refs for real in self._real(run, ref.step)]
                    for name, refs in step.plan.inputs.items()
                },
                "expressions": {name: f'given["{name}"]' for name in computed},
                "after": [],
                "when": None,
            }
            plan = Plan(
                steps=[step.plan.model_copy(update=alone)],
                variables={"given": computed},
                on_failure="stop",
                deadline=MAX_SECONDS,
            )
            origin = self._origin.model_copy(update={"limits": tuple(step.limits)})
            self._reads[step.id] = engine.submit(tx, plan, origin).id
            return self._reads[step.id]

        def cancel(tx: Tx) -> None:
            with suppress(Refused):
                engine.decide(tx, run_id, Decided("cancel", None))

        run_id = await engine.store.write(submit)
        is_over, outcome = await engine.look(run_id, _outcome_of, self._deadline - time.monotonic())
        if not is_over:
            await engine.store.write(cancel)
        return outcome

    def _real(self, run: Run, name: str) -> list[Ref]:
        """The real steps that gave this step's output."""
        step = run.by_id[name]
        if step.children is None:
            return [Ref(step="trial", run=self._reads[name])] if name in self._reads else []
        done = [child for child in step.children if run.by_id[child].state == "succeeded"]
        return [ref for child in done[0 if step.plan.for_each else -1 :] for ref in self._real(run, child)]

    def _settle(self, run: Run, outcomes: list[tuple[StepRun, Any]], tx: Tx) -> None:
        turn = core.Turn(run, self._rules, tx.now)
        for step, outcome in outcomes:
            step.actions.clear()
            if isinstance(outcome, Diagnosis):
                turn.fail(step, outcome)
            else:
                tries.succeed(turn, step, outcome)
        flow.settle(turn)

    def _spec(self, step: StepRun) -> SkillSpec:
        return self._gate.catalog.get(step.plan.skill)

    def _report(self, run: Run) -> list[Tried]:
        self._rules.spread_doubt(run)
        found = []
        for step in run.steps:
            spec, notes = self._spec(step), self._rules.notes.get(step.id, [])
            tried = Tried(step.id, spec.name, self._state(step), notes=notes, run=self._reads.get(step.id))
            if step.terms:
                tried.params = {
                    name: line.partition("：")[2][:MAX_TEXT]
                    for name, value in step.terms.params.items()
                    for line in shown(self._gate.access.workspace, spec, {name: value})
                }
            if step.diagnosis:
                tried.text = step.diagnosis.message
            elif tried.state == "done" and tried.run:
                result = Result.model_validate(step.output)
                tried.text, tried.files = result.text[:MAX_TEXT], [file.name for file in result.files]
            if not step.children or tried.notes:
                found.append(tried)
        return found

    def _state(self, step: StepRun) -> State:
        if step.state == "failed":
            return "failed"
        if step.id in self._rules.unknown:
            return "unknown"
        if step.state == "succeeded":
            return "would" if step.id in self._rules.held_back or step.children else "done"
        return "skipped" if step.state == "skipped" else "unreached"


def _outcome_of(run: Run) -> tuple[bool, Any]:
    step = run.steps[0]
    late = Diagnosis(code="timeout", message=f"{MAX_SECONDS} 秒内没有做完。可能是数据太多，或者没有节点在线。")
    return run.ended, step.output if step.state == "succeeded" else step.diagnosis or late
