"""Chooses a node for each queued action. Work waits here until a slot is free, so a slow step holds up nothing else."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice, takewhile
from typing import NamedTuple

from engine.breaker import Breakers
from engine.catalog import Catalog
from engine.events import HANDED_ON, Outcome, Outdated, Stuck
from engine.gate import named
from engine.nodes import Node, Roster
from engine.run import Action, Run, StepRun
from engine.states import LIVE

MAX_BATCH = 100
BATCH_SECONDS = 0.01
"""Under load one job carries as many actions as have lately fitted into this time."""
STALL_SECONDS = 3.0
LACKING_SECONDS = 30.0
"""For so long a node that lacked a step's file or secret gets no more such steps."""


class Route(NamedTuple):
    """Actions that can go to the same nodes."""

    skill: str
    version: str
    dependency: str
    employee: str | None
    node: str | None


@dataclass(slots=True)
class Ticket:
    run: Run
    step: StepRun
    action: Action
    route: Route
    holder: str | None = None
    job: int | None = None
    """The job that it occupies a slot with."""
    missed: int = 0
    """Heartbeats in a row that knew nothing of it."""


class Dispatcher:
    """All that it knows of actions follows from the runs, and is rebuilt with them."""

    def __init__(self, catalog: Catalog, roster: Roster) -> None:
        self._catalog = catalog
        self._roster = roster
        self._breakers = Breakers()
        self._seconds: dict[str, float] = {}
        self._job_numbers = count()
        self._last_job: dict[str, int] = {}
        self.clear()

    def clear(self) -> None:
        self.tickets: dict[str, Ticket] = {}
        self.out: defaultdict[str, dict[str, Ticket]] = defaultdict(dict)
        """By node id: what it has been given, and what only it can settle."""
        self._waiting: dict[Route, dict[str, Ticket]] = {}
        self._jobs: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._lacking: dict[tuple[str, str, str], float] = {}
        """By dependency, host and workspace: until when its file or its secret is taken to be missing there."""

    def track(self, run: Run, step: StepRun) -> None:
        """Brings the tickets in line with a step that has changed."""
        for action in step.actions:
            ticket = self.tickets.get(action.id)
            is_live = action.state in LIVE
            if ticket and is_live and ticket.holder == action.holder:
                continue
            if ticket:
                self._drop(ticket)
            if is_live or (action.state == "unknown" and not run.ended):
                job = next(self._job_numbers) if is_live and action.holder else None
                self._place(Ticket(run, step, action, self._route(step)), action.holder, job)

    def _route(self, step: StepRun) -> Route:
        assert step.terms
        skill, spec = step.plan.skill, self._catalog.specs.get(step.plan.skill)
        dependency = " ".join([skill, *named(spec, step.terms.params, "dataset")]) if spec else skill
        # A check or an undo goes to the skill as it is now, since the old version may be gone for good.
        version = spec.version if spec and step.actions[-1].kind != "run" else step.terms.version
        return Route(skill, version, dependency, step.plan.employee, step.terms.node)

    def _place(self, ticket: Ticket, holder: str | None, job: int | None) -> None:
        ticket.holder, ticket.job = holder, job
        self.tickets[ticket.action.id] = ticket
        if holder is None:
            self._waiting.setdefault(ticket.route, {})[ticket.action.id] = ticket
            return
        self.out[holder][ticket.action.id] = ticket
        if job is not None:
            self._jobs[holder][job] += 1

    def _drop(self, ticket: Ticket) -> None:
        del self.tickets[ticket.action.id]
        if ticket.holder is None:
            del self._waiting[ticket.route][ticket.action.id]
            if not self._waiting[ticket.route]:
                del self._waiting[ticket.route]
            return
        del self.out[ticket.holder][ticket.action.id]
        if ticket.job is not None:
            jobs = self._jobs[ticket.holder]
            jobs[ticket.job] -= 1
            if not jobs[ticket.job]:
                del jobs[ticket.job]

    def busy(self, node_id: str) -> int:
        return len(self._jobs.get(node_id, ()))

    def learn(self, outcome: Outcome, now: float) -> None:
        """How long the skill takes, and whether what it depends on is up. What one node lacks, another may have."""
        ticket = self.tickets.get(outcome.action)
        if ticket is None:
            return
        route, diagnosis = ticket.route, outcome.diagnosis
        if diagnosis and diagnosis.code in ("missing_file", "missing_variable"):
            if self._hands_on(ticket, now):
                outcome.diagnosis = diagnosis.model_copy(update={"code": HANDED_ON, "passing": True})
            return
        if ticket.action.kind != "run":
            return
        self._seconds[route.skill] = 0.7 * self._seconds.get(route.skill, outcome.seconds) + 0.3 * outcome.seconds
        if diagnosis is None:
            self._breakers.succeeded(route.dependency)
        elif diagnosis.passing and ticket.step.failures and diagnosis.code not in ("error", "crashed", "never_started"):
            self._breakers.failed_again(route.dependency, ticket.step.key, now)

    def _hands_on(self, ticket: Ticket, now: float) -> bool:
        """Notes the lack, and says whether there is a place left that this step has not just been to."""
        route, action, nodes = ticket.route, ticket.action, self._roster.nodes.values()
        earlier = (each for each in reversed(ticket.step.actions) if each.kind == action.kind and each.id != action.id)
        passed = takewhile(lambda each: each.diagnosis and each.diagnosis.code == HANDED_ON, earlier)
        holders = {ticket.holder, *(each.holder for each in passed)}
        tried = {_site(route, node) for node in nodes if node.id in holders}
        self._lacking |= dict.fromkeys(tried, now + LACKING_SECONDS)
        untried = {_site(route, node) for node in self._capable(route)} - tried
        if not self._equipped(route, now):
            for site in untried or tried:
                self._lacking.pop(site, None)  # It may have turned up there since.
        return bool(untried)

    def _capable(self, route: Route) -> list[Node]:
        return [
            node
            for node in self._roster.online
            if self._roster.presence[node.id].versions.get(route.skill) == route.version
            and route.node in (None, node.name)
            and (route.employee is None or not node.employees or route.employee in node.employees)
        ]

    def _equipped(self, route: Route, now: float) -> list[Node]:
        return [node for node in self._capable(route) if self._lacking.get(_site(route, node), 0) <= now]

    def assign(self, now: float) -> Iterator[tuple[Node, list[Ticket]]]:
        """Fills the free slots, oldest work first, and gives the jobs to push."""
        routes = list(self._waiting)
        while routes and any(self.busy(node.id) < node.slots for node in self._roster.online):
            route = min(routes, key=lambda each: next(iter(self._waiting[each].values())).action.queued_at)
            job = self._next_job(route, now)
            if job:
                number = self._last_job[job[0].id] = next(self._job_numbers)
                for ticket in job[1]:
                    self._drop(ticket)
                    self._place(ticket, job[0].id, number)
                yield job
            if not job or route not in self._waiting:
                routes.remove(route)

    def _next_job(self, route: Route, now: float) -> tuple[Node, list[Ticket]] | None:
        spec, waiting = self._catalog.specs.get(route.skill), self._waiting[route]
        free = [node for node in self._equipped(route, now) or self._capable(route) if self.busy(node.id) < node.slots]
        if spec is None or not free:
            return None
        size = 1
        if spec.exclusive or spec.limit:
            running = Counter(
                holder
                for holder, out in self.out.items()
                for each in out.values()
                if each.route.skill == spec.name and each.job is not None
            )
            free = [node for node in free if not (spec.exclusive and running[node.id])]
            if not free or (spec.limit and running.total() >= spec.limit):
                return None
        elif route.skill in self._seconds:
            share = -(-len(waiting) // sum(node.slots - self.busy(node.id) for node in free))
            size = max(1, min(share, MAX_BATCH, int(BATCH_SECONDS / max(self._seconds[route.skill], 1e-6))))
        tickets = list(islice(waiting.values(), size))
        if self._breakers.is_open(route.dependency):
            if not (probe := self._breakers.take_probe(route.dependency, now)):
                return None
            # Every other probe is the freshest step, in case the fault lies with the steps that opened the breaker.
            tickets = [(max if probe % 2 else min)(waiting.values(), key=lambda each: each.step.failures)]
        return min(free, key=lambda node: self._rank(node, tickets[0])), tickets

    def _rank(self, node: Node, ticket: Ticket) -> tuple[bool, bool, float, int]:
        """The first retry stays on its node and later ones move. Otherwise the least loaded goes first."""
        step = ticket.step
        tried_here = len(step.actions) > 1 and step.actions[-2].node == node.name
        is_unwanted = tried_here if step.failures > 1 else step.failures == 1 and not tried_here
        return (
            is_unwanted,
            node.name != ticket.run.origin.near,
            self.busy(node.id) / node.slots,
            self._last_job.get(node.id, -1),
        )

    def follow_versions(self) -> None:
        """Sends the waiting checks and undos of a skill that has changed to its new version."""
        for route, waiting in list(self._waiting.items()):
            if (spec := self._catalog.specs.get(route.skill)) and spec.version != route.version:
                for ticket in [each for each in waiting.values() if each.action.kind != "run"]:
                    self._drop(ticket)
                    ticket.route = route._replace(version=spec.version)
                    self._place(ticket, None, None)

    def obstacles(self, now: float) -> Iterator[Stuck | Outdated]:
        """The waiting actions that a free slot would not help."""
        for route, waiting in self._waiting.items():
            spec = self._catalog.specs.get(route.skill)
            if spec is None or spec.version != route.version:
                yield from map(Outdated, waiting)
                continue
            if not self._capable(route):
                who = route.node or route.employee
                why = f"{who}现在不在线" if who else f"现在没有能「{spec.title}」的节点在线"
            elif self._breakers.is_open(route.dependency):
                why = f"「{spec.title}」最近一直失败，它依赖的服务可能停了"
            else:
                continue
            for ticket in waiting.values():
                if not ticket.step.stalled and now - ticket.action.queued_at > STALL_SECONDS:
                    yield Stuck(ticket.action.id, why)


def _site(route: Route, node: Node) -> tuple[str, str, str]:
    """Nodes of one workspace on one machine have the same files and secrets."""
    return route.dependency, node.host, node.workspace
