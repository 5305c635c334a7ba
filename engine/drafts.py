"""What the LLM wrote goes out in the requester's name, so a requester who is waiting reads it first."""

from engine.core.turn import Consent
from engine.gate import sources
from engine.plan import Step
from engine.run import Run
from skills.values import is_draft


def previews(run: Run, step: Step) -> list[Consent]:
    """For a step with an effect. An earlier run's draft has been shown already, as that run's result."""
    if run.origin.chat is None or run.origin.cause or run.unattended:
        return []
    texts: dict[str, list[str]] = {}
    for source in (run.by_id[ref.step] for ref in sources(step) if not ref.run):
        outputs = source.output or () if source.plan.for_each else [source.output]
        if drafts := [each["text"] for each in outputs if is_draft(each)]:
            texts[source.id] = drafts
    lines = [*(text for each in texts.values() for text in each), "这是大模型写的，请先过目。"]
    return [Consent("caution", f"drafts:{','.join(texts)}", lines)] if texts else []
