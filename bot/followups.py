"""Works out which steps of a chain must run now, and wires them to the results of those that have."""

from bot.shelf import Shelf
from engine.engine import Engine
from engine.events import Superseded
from engine.gate import REPORT_SUFFIX
from engine.plan import Origin, Ref, Refused, Step
from engine.store import Tx
from engine.twins import CORRECTED


def new_steps(
    tx: Tx, engine: Engine, shelf: Shelf, chain: list[Step], earlier: frozenset[str], results: dict[str, Ref]
) -> tuple[list[Step], dict[str, Ref]]:
    """Gives the steps to run and the results that stand in for the others. An earlier effect never runs again."""
    reused: dict[str, Ref] = {}
    dropped: set[str] = set()
    steps = []
    for step in chain:
        # The gate names a report that it adds after the step whose table it holds.
        is_unchanged = step.id.removesuffix(REPORT_SUFFIX) in earlier and all(
            name in reused or name in dropped for name in step.after
        )
        ref = results.get(step.id) if is_unchanged else None
        source = engine.run(tx, ref.run or "").by_id.get(ref.step) if ref else None
        if ref and source and source.state not in ("failed", "cancelled", "skipped"):
            reused[step.id] = ref
        elif step.id in earlier and engine.catalog.get(step.skill).effect != "none":
            dropped.add(step.id)
        else:
            needed = [ref.step for refs in step.inputs.values() for ref in refs]
            if dropped.intersection(needed):
                raise Refused("前一件事没有办成，没有可以接着用的结果。")
            if any(shelf.is_trashed(tx, reused[name]) for name in needed if name in reused):
                raise Refused("那份报表已经删除了。需要的话请重新说一遍要什么报表。")
            inputs = {name: [reused.get(ref.step, ref) for ref in refs] for name, refs in step.inputs.items()}
            after = [name for name in step.after if name not in reused and name not in dropped]
            steps.append(step.model_copy(update={"inputs": inputs, "after": after}))
    return steps, reused


def withdraw_corrected(tx: Tx, engine: Engine, origin: Origin, results: dict[str, Ref], chain: list[Step]) -> None:
    """Ends the conversation's last run if it waits on a card, so that nobody approves what was said by mistake."""
    last = engine.records.open.get(max((ref.run or "" for ref in results.values()), default=""))
    specs = engine.catalog.specs
    if last and last.needs_person and last.origin.person == origin.person:
        has_effect = any(step.skill in specs and specs[step.skill].effect != "none" for step in chain)
        if has_effect and not any(step.doubt for step in last.steps):
            engine.tell(tx, last.id, [Superseded(CORRECTED)])
