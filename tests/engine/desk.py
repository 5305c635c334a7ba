"""One run on the pure core, with the test as its clock and its only node."""

from engine import core, events
from engine.access import Access
from engine.catalog import Catalog
from engine.clearance import Clearing
from engine.gate import Gate
from engine.plan import Origin, Plan
from skills.contract import skill
from skills.errors import Diagnosis
from skills.values import Result
from skills.workspace import Workspace

PASSING = Diagnosis(code="flaky", message="flaky", passing=True)


@skill("read", effect="none")
def read(ctx, value: int = 0) -> str: ...


@skill("pay")
def pay(ctx, to: list[str] | None = None) -> str: ...


@pay.undo
def refund(ctx, to): ...


@skill("send")
def send(ctx, content: Result) -> str: ...


@skill("erase", risk="high")
def erase(ctx, what: str | dict = "all", content: list[Result] | None = None) -> str: ...


def rules(specs=(), approvers=("li", "zhao"), **erasing):
    contacts = {name: {"accounts": [f"web:{name}"], "role": "approver"} for name in ("me", *approvers)}
    workspace = Workspace.model_validate({"contacts": contacts, "skills": {"erase": erasing} if erasing else {}})
    catalog = Catalog([read.spec, pay.spec, send.spec, erase.spec, *specs])
    gate = Gate(catalog, Access(workspace), lambda _: None)
    return Clearing(gate, lambda _: None, {}), gate


class Desk:
    def __init__(self, *steps, settings=None, **options):
        self.rules, gate = rules(**settings or {})
        self.now, origin = 1.0, Origin(person="me")
        turn = core.start("r", gate.admit(Plan(steps=steps, **options), origin), origin, self.rules, self.now)
        self.run, self.notices = turn.run, turn.notices

    @property
    def hold(self):
        (only,) = self.run.open_holds
        return only

    def reconfigure(self, **settings):
        self.rules, _ = rules(**settings)

    def tell(self, *happened):
        """Gives the reason if an event was refused."""
        turn = core.advance(self.run, happened, self.rules, self.now)
        self.notices += turn.notices
        return turn.refusal

    def seen(self, kind):
        return [notice for notice in self.notices if isinstance(notice, kind)]

    def sleep(self):
        """Until the run's own alarm. Gives the seconds."""
        seconds, self.now = self.run.wake_at - self.now, self.run.wake_at
        self.tell()
        return seconds

    def approve(self, person):
        return self.tell(events.Decided("approve", person, self.hold.id))

    def claim(self, name):
        action = self.run.by_id[name].live
        self.tell(events.Assigned(action.id, "node", "node"), events.Claimed(action.id, "node"))
        return action

    def finish(self, name, output="done", diagnosis=None):
        status = "not_done" if diagnosis else "succeeded"
        self.tell(events.Reported("node", events.Outcome(self.claim(name).id, status, output, diagnosis)))
