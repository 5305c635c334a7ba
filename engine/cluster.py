"""Hands the engine's actions to nodes, and brings back what became of them.

Everything is repeated until it shows: an action that its node knows nothing of is pushed again under the same id,
and the node answers from its ledger.
"""

import time
from functools import partial
from typing import Any

from engine.core import Turn
from engine.dispatch import Dispatcher, Ticket
from engine.engine import Engine
from engine.events import Assigned, Claimed, Event, Lost, Progressed, Reported
from engine.faults import Faults, not_loaded
from engine.gate import named
from engine.link import Link
from engine.nodes import Node, Roster
from engine.plan import Refused
from engine.protocol import BEAT_SECONDS, Beat, Hello, Keys, Order, Report
from engine.run import run_of
from engine.states import LIVE
from engine.store import Tx
from skills.values import files_in
from skills.workspace import Workspace

_NAMED_IN_SETTINGS = {"contact": "contacts", "dataset": "datasets", "feed": "feeds"}


class Cluster:
    """The store's cache: it loads and flushes the engine too, so that both always agree."""

    def __init__(self, engine: Engine, link: Link, sections: dict[str, Any]) -> None:
        self._engine = engine
        self.sections = sections
        """What skills may name in `needs`. Replaced when zhaoban.toml changes."""
        self.link = link
        self.roster = Roster(engine.access.workspace, engine.catalog)
        self.dispatcher = Dispatcher(engine.catalog, self.roster)
        self._followed: list[Keys] = []
        self._looked_at = self._started_at = time.monotonic()
        self.faults = Faults(self.roster, engine.alert)
        engine.observers.append(self._observe)
        engine.store.caches.append(self)

    @property
    def _workspace(self) -> Workspace:
        return self._engine.access.workspace

    async def start(self) -> None:
        def resume(tx: Tx) -> None:
            self._engine.resume(tx)
            # However long the start has taken, no node could be heard until now.
            self._started_at = time.monotonic()
            self.roster.renew_leases(self._started_at)

        await self._engine.store.write(resume)
        self.link.start(self._heard)

    def load(self, tx: Tx) -> None:
        self.roster.load(tx, time.monotonic())
        self.faults.load()
        self._engine.load(tx)
        self.dispatcher.clear()
        for run in self._engine.records.open.values():
            for step in run.steps:
                if step.plan.skill not in self._engine.local_skills:
                    self.dispatcher.track(run, step)

    def flush(self, tx: Tx) -> None:
        """Assignments commit before their jobs are pushed."""
        assigned: list[tuple[str, Event]] = []
        for node, tickets in self.dispatcher.assign(tx.now):
            assigned += [(each.action.id, Assigned(each.action.id, node.name, node.id)) for each in tickets]
            self._push(tx, node, tickets)
        self._engine.tell_each(tx, assigned)
        self._engine.records.flush(tx)

    def _observe(self, turn: Turn) -> None:
        for step in turn.run.steps if turn.run.ended else turn.changed.values():
            if step.actions and step.plan.skill not in self._engine.local_skills:
                self.dispatcher.track(turn.run, step)
        for stop in turn.stops:
            if (node := self.roster.nodes.get(stop.action.node or "")) and node.id == stop.action.holder:
                self._engine.store.tx.straight_after(partial(self.link.stop, node.keys, stop.action.id))

    def _push(self, tx: Tx, node: Node, tickets: list[Ticket]) -> None:
        tx.straight_after(partial(self.link.push, node.keys, [self._order(ticket) for ticket in tickets]))

    def _order(self, ticket: Ticket) -> Order:
        step, spec = ticket.step, self._engine.catalog.specs.get(ticket.route.skill)
        assert step.terms
        return Order(
            id=ticket.action.id,
            kind=ticket.action.kind,
            skill=ticket.route.skill,
            version=ticket.route.version,
            params=step.terms.params,
            key=step.key,
            timeout=step.plan.timeout or (spec.timeout if spec else 600),
            requester=ticket.run.origin.person or "",
            timezone=self._workspace.timezone,
            claim=step.terms.effect != "none" and ticket.action.kind != "verify",
            brief=bool(spec and (spec.needs or any(param.kind in _NAMED_IN_SETTINGS for param in spec.params))),
        )

    def _heard(self, reports: list[tuple[str, Report]], clock: float, was_out: bool) -> None:
        self._engine.store.post(lambda tx: self._hear(tx, reports, clock, was_out))

    def _hear(self, tx: Tx, reports: list[tuple[str, Report]], clock: float, was_out: bool) -> None:
        if was_out:
            self.roster.renew_leases(clock)
        events: list[tuple[str, Event]] = []
        for node_id, report in reports:
            if node_id not in self.roster.presence:
                continue
            for outcome in report.outcomes:
                self.dispatcher.learn(outcome, tx.now)
                events.append((outcome.action, Reported(node_id, outcome)))
            returned = (each for each in report.returned if each in self.dispatcher.out[node_id])
            events += [(action_id, Assigned(action_id, None, None)) for action_id in returned]
            if report.beat:
                self._engine.tell_each(tx, events)
                events = []
                self._beat(tx, node_id, report.beat, clock)
        self._engine.tell_each(tx, events)
        if clock - self._looked_at >= BEAT_SECONDS / 4:
            self._looked_at = clock
            self._look_around(tx, clock)

    def _beat(self, tx: Tx, node_id: str, beat: Beat, clock: float) -> None:
        node = next(node for node in self.roster.nodes.values() if node.id == node_id)
        if not node.session:
            return
        self.roster.mark(node_id, "lost" if beat.gone else "draining" if beat.draining else "online", clock)
        is_leaving = beat.gone or beat.draining
        if node.standing == "missed" and not is_leaving:
            self._engine.alert(tx, f"节点 {node.name} 恢复了。")
        self.roster.note(tx, node, "away" if is_leaving else "present", clock)
        if beat.gone:
            return
        out, holding = self.dispatcher.out[node_id], set(beat.holding)
        for action_id in holding:
            ticket = self.dispatcher.tickets.get(action_id)
            if ticket is None or _is_unwanted(ticket):
                tx.straight_after(partial(self.link.stop, node.keys, action_id))
        for ticket in out.values():
            ticket.missed = 0 if ticket.action.id in holding or beat.queued else ticket.missed + 1
        if missing := [ticket for ticket in out.values() if ticket.missed >= 2]:
            self._push(tx, node, missing)
            for ticket in missing:
                ticket.missed = 0
        running = ((key, each) for key, each in beat.running.items() if key in out and out[key].action.state in LIVE)
        self._engine.tell_each(tx, [(key, Progressed(key, node_id, each.text, each.parts)) for key, each in running])

    def _look_around(self, tx: Tx, clock: float) -> None:
        overdue = self.roster.overdue(clock)
        for node in self.roster.nodes.values():
            if node.id in overdue:
                if node.standing == "present":
                    self.roster.note(tx, node, "missed", clock)
                    self._engine.alert(tx, f"节点 {node.name}（{node.host}）失联了，它手上的活会转给别的节点。")
                self.roster.mark(node.id, "lost", clock)
                tx.straight_after(partial(self.link.empty, node.keys))
        events: list[tuple[str, Event]] = [
            (action_id, Lost(action_id))
            for node_id, out in self.dispatcher.out.items()
            if node_id not in self.roster.presence or self.roster.presence[node_id].state == "lost"
            for action_id, ticket in out.items()
            if ticket.action.state in LIVE
        ]
        self.dispatcher.follow_versions()
        if clock - self._started_at > 3 * BEAT_SECONDS:
            events += [(event.action, event) for event in self.dispatcher.obstacles(tx.now)]
        self._engine.tell_each(tx, events)
        self.faults.check_versions(tx, clock)
        self._follow(tx)

    def _follow(self, tx: Tx) -> None:
        """Listens to the nodes that have joined, and shuts the others out of Redis."""
        current = [node.keys for node in self.roster.nodes.values() if node.session]

        def apply() -> None:
            for keys in set(self._followed) - set(current):
                self.link.expel(keys)
            self._followed = current
            self.link.follow(current)

        if current != self._followed:
            tx.straight_after(apply)

    def join(self, tx: Tx, hello: Hello, token: str | None) -> Node:
        node = self.roster.join(tx, hello, token, time.monotonic())
        where = "" if (node.host, node.workspace) == self.roster.home else f"节点 {node.name} "
        faults = {key: where + not_loaded(fault) for key, fault in hello.faults.items()}
        self.faults.report(tx, f"node:{node.name}", node.host, faults)
        self._follow(tx)
        return node

    def invite(self, tx: Tx, name: str) -> str:
        token = self.roster.invite(tx, name, time.monotonic())
        self._follow(tx)
        return token

    def remove(self, tx: Tx, name: str) -> None:
        self.roster.remove(tx, name, time.monotonic())
        self._follow(tx)

    def claim(self, tx: Tx, node: Node, action_id: str) -> dict[str, Any]:
        """Lets a node start an action, and gives the settings that it needs. Secrets stay as they were written."""
        ticket = self.dispatcher.out[node.id].get(action_id)
        self._engine.tell(tx, run_of(action_id), [Claimed(action_id, node.id)])
        spec = self._engine.catalog.specs.get(ticket.route.skill) if ticket else None
        if not ticket or not spec or not ticket.step.terms or ticket.action.state != "running":
            raise Refused("这个动作已经不归这个节点了。", "conflict")
        if ticket.run.ending and ticket.action.kind == "run":
            raise Refused("这个任务已经终止。", "conflict")
        terms = ticket.step.terms
        workspace: dict[str, Any] = {"timezone": self._workspace.timezone}
        for kind, section in _NAMED_IN_SETTINGS.items():
            names, known = named(spec, terms.params, kind), getattr(self._workspace, section)
            names = self._workspace.with_members(names) if kind == "contact" else names
            workspace[section] = {name: known[name].model_dump(mode="json") for name in names if name in known}
        sections = {name: self.sections.get(name) for name in spec.needs}
        if self._engine.access.is_limited(ticket.step.limits):
            sections.pop("llm", None)  # Limited data never goes to an LLM.
        return {"workspace": workspace, "sections": sections, "unmasked": terms.unmasked}

    def inputs_of(self, node: Node) -> set[str] | None:
        """The files that a node may fetch, or `None` if it has no work. For a unit of work."""
        tickets = self.dispatcher.out[node.id].values()
        if not tickets:
            return None
        return {file.sha256 for each in tickets if each.step.terms for file in files_in(each.step.terms.params)}

    def describe(self) -> list[dict[str, Any]]:
        """For a unit of work."""
        described = []
        for node in self.roster.nodes.values():
            presence = self.roster.presence.get(node.id)
            state = presence.state if presence and presence.state in ("online", "draining") else "offline"
            described.append(
                node.model_dump(include={"name", "host", "slots", "employees"})
                | {
                    "state": state,
                    "busy": self.dispatcher.busy(node.id),
                    "skills": presence.versions if presence else {},
                }
                | {"mismatched": self.roster.disagreements(node)}
            )
        return described


def _is_unwanted(ticket: Ticket) -> bool:
    """Its run is ending, or a person has asked for another try while its node was silent."""
    step, action = ticket.step, ticket.action
    is_replaced = action is not step.last_try or step.state == "pending"
    return action.kind == "run" and (ticket.run.ending is not None or is_replaced)
