"""What a caller may see. The admin token may speak as anyone, so it alone sees everything."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

import sqlalchemy as sa
from aiohttp import web

from bot.api.routing import CALLER, HAS_TOKEN
from engine import causes, tables
from engine.engine import Engine
from engine.gate import named
from engine.plan import Origin, Refused
from engine.records import read_audit, read_steps
from engine.run import Hold, Run, StepRun
from engine.store import Tx

Sight = Literal["whole", "request", "outline"]
"""`request` is what an approver needs: what was asked for, and the question. `outline` is only states and times."""

IS_SILENT = sa.or_(*(tables.runs.c.body.contains(f'"cause":"{cause}') for cause in causes.SILENT))


def is_silent(origin: Origin) -> bool:
    """Run for the bot's own ends, such as hearing speech or reading an upload."""
    return origin.cause.startswith(causes.SILENT)


class Viewer:
    def __init__(self, engine: Engine, person: str | None, has_token: bool = False) -> None:
        self._engine = engine
        self._access = engine.access
        self.person = person
        self.has_token = has_token
        self.is_admin = engine.access.is_admin(person)

    @classmethod
    def of(cls, request: web.Request, engine: Engine) -> "Viewer":
        return cls(engine, request[CALLER].person, request[HAS_TOKEN])

    def may_receive(self, limits: Iterable[str]) -> bool:
        return self.has_token or self._access.may_receive(self.person, limits)

    def may_see(self, run: Run, limits: Iterable[str]) -> bool:
        """Who is in a group is not known, except that whoever asked there was, and was answered there."""
        origin = run.origin
        asked_in = origin.chat if self.person and origin.person == self.person and not origin.cause else None
        return self.has_token or all(self._access.may_see(self.person, asked_in, [limit]) for limit in limits)

    def _limits(self, step: StepRun) -> Iterator[str]:
        """A step is given its limits only when it is due, and its parameters must be covered before that."""
        yield from step.limits
        yield f"skill:{step.plan.skill}"
        if spec := self._engine.catalog.specs.get(step.plan.skill):
            yield from (
                f"dataset:{name}" for name in named(spec, step.plan.params, "dataset") if name in self._closed_datasets
            )

    @cached_property
    def _closed_datasets(self) -> list[str]:
        return [name for name in self._access.workspace.datasets if not self.may_receive([f"dataset:{name}"])]

    @cached_property
    def _closed_skills(self) -> list[str]:
        return [name for name in self._access.workspace.skills if not self.may_receive([f"skill:{name}"])]

    @cached_property
    def _closed_words(self) -> list[str]:
        datasets, specs = self._access.workspace.datasets, self._engine.catalog.specs
        words = [word for name in self._closed_datasets for word in (name, *datasets[name].aliases)]
        return [*words, *self._closed_skills, *(specs[name].title for name in self._closed_skills if name in specs)]

    def may_read(self, text: str) -> bool:
        """For words that belong to no run, and so carry no limits: they must not name anything limited."""
        return not any(word in text for word in self._closed_words)

    def _is_open(self, run: Run, steps: Iterable[StepRun]) -> bool:
        return self.may_see(run, {*run.origin.limits, *(limit for step in steps for limit in self._limits(step))})

    @cached_property
    def _telling_steps(self) -> sa.Select[str]:
        steps = tables.steps.c
        marks = ['"limits":[', *self._closed_datasets]
        may_be_limited = sa.or_(
            *(steps.body.contains(mark, autoescape=True) for mark in marks),
            *(steps.skill == name for name in self._closed_skills),
        )
        return sa.select(steps.body).where(steps.run == sa.bindparam("run"), may_be_limited)

    def is_open(self, connection: sa.Connection, run: Run) -> bool:
        """Whether its content is within their limits, for a run that was read without its steps."""
        return self.has_token or self._is_open(run, read_steps(connection, self._telling_steps, run.id))

    def is_in_charge(self, run: Run) -> bool:
        return self.is_admin or run.origin.person == self.person

    def _is_approver(self) -> bool:
        return self._access.workspace.role_of(self.person or "") != "member"

    def may_approve(self, hold: Hold) -> bool:
        return self.person in hold.approvers and self._is_approver()

    def awaited(self) -> Iterator[Run]:
        """The open runs that ask for their approval. For a unit of work."""
        runs = self._engine.records.open.values() if self._is_approver() else ()
        return (run for run in runs if run.holds and any(map(self.may_approve, run.open_holds)))

    def _has_decided(self, tx: Tx, run: Run) -> bool:
        verdicts = {f"{choice} by {self.person}" for choice in ("approve", "reject")}
        return self._is_approver() and any(
            entry["event"] == "decided" and entry["subject"] in verdicts for entry in read_audit(tx.sql, run.id)
        )

    def sight(self, tx: Tx, run: Run) -> Sight:
        """Raises `Refused` for a run that is none of their business, as if there were none."""
        if self.has_token:
            return "whole"
        is_theirs = self.is_in_charge(run) and (not is_silent(run.origin) or run.origin.cause.startswith(causes.LINKED))
        if not (is_theirs or any(map(self.may_approve, run.open_holds)) or self._has_decided(tx, run)):
            raise Refused(f"没有 {run.id} 这个任务。", "not_found")
        return "outline" if not self._is_open(run, run.steps) else "whole" if is_theirs else "request"
