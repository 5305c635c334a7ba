"""What the LLM wrote goes out in the requester's name, so it is read first, or marked as unread."""

from typing import Any

from engine.core.turn import Consent
from engine.gate import sources
from engine.plan import Step
from engine.run import Run
from skills.builtin.signatures import CHAT_POST, CHAT_REMIND
from skills.values import is_draft

UNREAD = "（以下是大模型写的，没有人看过）"


def previews(run: Run, step: Step, *, is_to_be_approved: bool) -> list[Consent]:
    """For a step with an effect. An approval's card shows the text too, which will do if nobody is waiting."""
    if not _is_attended(run) and (is_to_be_approved or _stays_inside(step)):
        return []
    texts = _drafts(run, step)
    lines = [*(text for each in texts.values() for text in each), "这是大模型写的，请先过目。"]
    return [Consent("caution", f"drafts:{','.join(texts)}", lines)] if texts else []


def marked(run: Run, step: Step, params: dict[str, Any]) -> dict[str, Any]:
    """For a step that asks nobody."""
    if _stays_inside(step) and not _is_attended(run) and _drafts(run, step):
        return params | {"text": f"{UNREAD}\n{params.get('text') or ''}".strip()}
    return params


def _is_attended(run: Run) -> bool:
    return run.origin.chat is not None and not run.origin.cause and not run.unattended


def _stays_inside(step: Step) -> bool:
    """In the company's own chats, where a mark can be added and a word can be taken back."""
    return step.skill in (CHAT_POST.name, CHAT_REMIND.name)


def _drafts(run: Run, step: Step) -> dict[str, list[str]]:
    """By step. An earlier run's draft has been shown already, as that run's result."""
    texts = {}
    for source in (run.by_id[ref.step] for ref in sources(step) if not ref.run):
        outputs = source.output or () if source.plan.for_each else [source.output]
        if drafts := [each["text"] for each in outputs if is_draft(each)]:
            texts[source.id] = drafts
    return texts
