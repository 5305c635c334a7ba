"""Conditions that ask `text.judge`. The skill runs on a node, and what it is unsure of goes to a person."""

from collections import Counter
from typing import Any, Protocol

import sqlalchemy as sa

from engine import causes, journal
from engine.engine import Engine
from engine.plan import Plan, Refused, Step
from engine.run import Run
from engine.store import Tx
from scheduler.rules import tables
from scheduler.rules.book import Book
from scheduler.rules.evaluating import Evaluator
from scheduler.rules.event import Recorded
from scheduler.rules.lanes import QUEUED, Lanes, State
from scheduler.rules.plans import JUDGE, check_owner, origin_of
from scheduler.rules.recording import recorded
from scheduler.rules.tally import Tally
from scheduler.rules.throttle import Throttle
from scheduler.rules.verdict import Inputs, Judgement, Verdict

JUDGE_SECONDS = 600
MAX_OPEN_CARDS = 10
"""Of one rule. The next goes out when one is answered."""

_rows, _verdicts = tables.actions, tables.verdicts


class Asker(Protocol):
    def ask(self, tx: Tx, rule: str, event: Recorded, judgement: Judgement) -> None: ...

    def close(self, tx: Tx, event: int, footer: str) -> None: ...


class Judge:
    def __init__(
        self, engine: Engine, book: Book, evaluator: Evaluator, lanes: Lanes, tally: Tally, slots: int, asker: Asker
    ) -> None:
        self._engine = engine
        self._book = book
        self._evaluator = evaluator
        self._lanes = lanes
        self._tally = tally
        self._slots = slots
        self._asker = asker

    async def step(self) -> float | None:
        return await self._engine.store.write(self.advance)

    def advance(self, tx: Tx) -> float | None:
        for ended in self._lanes.with_ended_runs(tx, "judging"):
            self._learn(tx, ended.event, _findings(self._engine.records.get(tx, ended.run)))
        free = self._slots - tx.sql.execute(sa.select(sa.func.count()).where(_rows.c.state == "judging")).scalar_one()
        rows = tx.sql.execute(QUEUED.where(_rows.c.state == "unjudged").limit(max(free, 0))).all()
        for row in rows:
            self._reconsider(tx, row)
        self._ask_people(tx)
        return 0 if rows else None

    def answer(self, tx: Tx, event: int, answer: bool, person: str | None) -> None:
        """Raises `Refused`."""
        row = tx.sql.execute(QUEUED.where(_rows.c.event == event, _rows.c.state.in_(("unsure", "asking")))).first()
        if row is None:
            raise Refused("这条事件没有在等人判断。", "conflict")
        access, rule = self._engine.access, self._book.rules.by_name.get(row.rule)
        if not access.is_admin(person) and not (rule and rule.owner == person):
            raise Refused("只有规则的负责人和管理员能判断。", "forbidden")
        said = "是的" if answer else "不是"
        self._learn(tx, event, {"answer": answer, "person": person or "管理员"})
        self._asker.close(tx, event, f"{person or '管理员'} 判断：{said}")
        journal.record(tx, person, "rule.judged", row.rule, f"事件 {row.key}：{said}")
        tx.after(self._lanes.judging.wake)

    def reopen(self, tx: Tx, rules: list[str]) -> None:
        """These rules have changed, so their open questions may no longer need an answer."""
        waiting = sa.update(_rows).where(_rows.c.state.in_(("unsure", "asking")), _rows.c.rule.in_(rules))
        for event in tx.sql.scalars(waiting.values(state="unjudged").returning(_rows.c.event)).all():
            self._asker.close(tx, event, "规则改过了，这张卡片已作废")
        tx.after(self._lanes.judging.wake)

    def _learn(self, tx: Tx, event: int, findings: dict[str, Any]) -> None:
        written = tx.sql.execute(sa.select(_verdicts.c.inputs).filter_by(event=event)).scalar_one()
        inputs = Inputs.model_validate_json(written)
        inputs.judgements[-1] = inputs.judgements[-1].model_copy(update=findings)
        tx.sql.execute(sa.update(_verdicts).filter_by(event=event).values(inputs=inputs.model_dump_json()))
        self._lanes.move(tx, [(event, "unjudged", None, "")])

    def _reconsider(self, tx: Tx, row: sa.Row[Any]) -> None:
        event, known = recorded(row), Inputs.model_validate_json(row.inputs).judgements
        verdict = self._evaluator.verdict(tx.sql, event, known)
        state: State | None = None
        run = None
        if verdict is None:
            tx.sql.execute(sa.update(_verdicts).filter_by(event=event.number).values(outcome="unmatched"))
        else:
            Throttle(self._engine.catalog, tx.sql).apply(verdict, event.recorded_at)
            if verdict.outcome == "matched":
                state = "ready"
                tx.after(self._lanes.acting.wake)
            elif verdict.outcome == "undecided" and verdict.judgements[-1].confidence is not None:
                state = "unsure"
            elif verdict.outcome == "undecided" and (run := self._submit(tx, verdict)):
                state = "judging"
            self._lanes.keep(tx, [verdict])
        if verdict and state:
            tx.sql.execute(
                sa.update(_rows).filter_by(event=event.number).values(rule=verdict.rule.name, state=state, run=run)
            )
            if state == "unsure" and self._open_cards(tx, "unsure", "asking")[verdict.rule.name] > MAX_OPEN_CARDS:
                self._tally.add(tx, [(verdict.rule.name, "unsure", "")])
        else:
            self._lanes.take_out(tx, [event.number])
            self._lanes.promote(tx, [event.object])

    def _submit(self, tx: Tx, verdict: Verdict) -> str | None:
        """A refusal makes the verdict an error."""
        step = Step(id="judge", skill=JUDGE, params=verdict.judgements[-1].params)
        cause = causes.JUDGE + verdict.rule.name
        origin = origin_of(verdict.rule, [verdict.event], None).model_copy(update={"cause": cause})
        try:
            check_owner(self._engine, verdict.rule)
            return self._engine.submit(tx, Plan(steps=[step], on_failure="stop", deadline=JUDGE_SECONDS), origin).id
        except Refused as refusal:
            verdict.outcome, verdict.detail = "error", str(refusal)
            return None

    def _open_cards(self, tx: Tx, *states: State) -> Counter[str]:
        query = sa.select(_rows.c.rule, sa.func.count()).where(_rows.c.state.in_(states)).group_by(_rows.c.rule)
        return Counter(dict(tx.sql.execute(query).all()))

    def _ask_people(self, tx: Tx) -> None:
        asked = self._open_cards(tx, "asking")
        for rule in self._open_cards(tx, "unsure"):
            unsure = QUEUED.where(_rows.c.state == "unsure", _rows.c.rule == rule)
            for row in tx.sql.execute(unsure.limit(max(MAX_OPEN_CARDS - asked[rule], 0))).all():
                self._asker.ask(tx, rule, recorded(row), Inputs.model_validate_json(row.inputs).judgements[-1])
                self._lanes.move(tx, [(row.id, "asking", None, "")])


def _findings(run: Run | None) -> dict[str, Any]:
    """A skill that gave no answer leaves the question to a person."""
    step = run.steps[0] if run else None
    if step and step.state == "succeeded":
        output = step.output
        return {"answer": output["verdict"], "confidence": output["confidence"], "reason": output["reason"]}
    return {"confidence": 0.0, "reason": step.diagnosis.message if step and step.diagnosis else "没有节点来判断。"}
