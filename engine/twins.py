"""A person asks again for something that still waits on a card, or for a retry. Only one of the two may go ahead."""

from collections.abc import Callable, Container, Iterable, Mapping
from hashlib import sha256
from json import dumps

from engine.catalog import Catalog
from engine.gate import sources
from engine.plan import Origin, Step
from engine.run import Run, StepRun
from engine.states import DONE

REPLACED = "同样的事你又说了一遍，前一次已作废，不会办两遍。确实要办两遍的话，请等这一次办完再说。"
CORRECTED = "你改了说法，前一次还没办的部分已作废。"


def was_said(origin: Origin) -> bool:
    """Schedules, rules and programs repeat themselves on purpose."""
    return bool(origin.account and origin.chat and origin.text and not origin.cause)


def objection(twin: Run) -> str:
    if any(step.doubt for step in twin.steps):
        why = "同样的事之前办过一次，还不能确定办成了没有，再办可能会做两遍。请先核实，再在那张卡片上选择。"
    else:
        why = "同样的事之前说过一次，还没有办完，再办会做两遍。请在那张卡片上接着办。"
    return f"这一次我没有办。{why}那一次不要了的话，请说“取消”。"


class Twins:
    """Two steps are the same deed if their skills and parameters are the same, and so are those of their inputs."""

    def __init__(
        self, catalog: Catalog, chat_bound: Container[str], pinned: Container[str], run_of: Callable[[str], Run | None]
    ) -> None:
        """A `pinned` skill is left to itself: its parameters do not say what it acts on."""
        self._pinned = pinned
        self._catalog = catalog
        self._chat_bound = chat_bound
        self._run_of = run_of

    def among(
        self, runs: Iterable[Run], origin: Origin, steps: Iterable[Step], done: Container[str] = ()
    ) -> list[tuple[Run, bool]]:
        """The waiting runs that would repeat an effect of these steps, and whether each can end with nothing lost."""
        own = (run for run in runs if run.origin.person == origin.person and was_said(run.origin))
        waiting = [run for run in own if run.needs_person or _is_between_tries(run)]
        if not waiting:
            return []
        plans = {step.id: step for step in steps}
        to_do = [name for name, step in plans.items() if name not in done and step.skill not in self._pinned]
        wanted = self._deeds(to_do, plans, origin)
        borrowed = [ref for step in plans.values() for ref in sources(step) if ref.run]
        found = []
        for run in waiting:
            theirs = _plans(run)
            left = self._deeds([name for name in theirs if run.by_id[name].state not in DONE], theirs, run.origin)
            if left & wanted:
                had_effect = {_top(run, step).id for step in run.steps if step.has_effect and step.state == "succeeded"}
                is_needed = any(ref.run == run.id and run.by_id[ref.step].state not in DONE for ref in borrowed)
                is_begun = any(step.doubt for step in run.steps) or self._deeds(had_effect, theirs, run.origin) & wanted
                found.append((run, left <= wanted and not is_needed and not is_begun))
        return found

    def of(self, run: Run, runs: Iterable[Run]) -> list[tuple[Run, bool]]:
        done = {step.id for step in run.steps if step.state in DONE}
        return self.among((each for each in runs if each is not run), run.origin, _plans(run).values(), done)

    def _deeds(self, names: Iterable[str], plans: Mapping[str, Step], origin: Origin) -> set[str]:
        specs, known = self._catalog.specs, dict[tuple[str | None, str], str]()

        def deed(run_id: str | None, name: str) -> str:
            if (run_id, name) not in known:
                source = self._run_of(run_id) if run_id else None
                step = source.by_id[name].plan if source else None if run_id else plans.get(name)
                if step is None:
                    return f"{run_id}.{name}"
                inputs = [deed(ref.run or run_id, ref.step) for ref in sources(step)]
                where = origin.chat if step.skill in self._chat_bound else None
                fields = [step.skill, step.params, step.expressions, step.when, step.for_each, inputs, where]
                known[run_id, name] = sha256(dumps(fields, sort_keys=True).encode()).hexdigest()
            return known[run_id, name]

        return {deed(None, name) for name in names if (spec := specs.get(plans[name].skill)) and spec.effect != "none"}


def _is_between_tries(run: Run) -> bool:
    """Its effect has failed and is to be tried again, and no other is under way."""
    effects = [step for step in run.at(run.index.unfinished) if step.has_effect]
    return any(step.state == "retrying" for step in effects) and not any(step.live for step in effects)


def _plans(run: Run) -> dict[str, Step]:
    return {step.id: step.plan for step in run.steps if not step.parent}


def _top(run: Run, step: StepRun) -> StepRun:
    return _top(run, run.by_id[step.parent]) if step.parent else step
