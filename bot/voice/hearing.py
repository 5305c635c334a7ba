"""Has a node turn a recording into text."""

from bot.errands import run_silently
from engine.access import Access
from engine.engine import Engine
from engine.nodes import Roster
from engine.plan import Refused, Step
from engine.store import Tx
from skills.builtin.speech.transcribing import TRANSCRIBE_SECONDS, transcribe, transcribe_remotely
from skills.values import File

MAX_HOTWORDS = 1000


class Voice:
    def __init__(self, engine: Engine, roster: Roster | None = None) -> None:
        """Without the roster it cannot tell which nodes are online, and waits for those that are not."""
        self._engine = engine
        self._roster = roster

    async def hear(self, file: File, near: str | None = None) -> str:
        """Raises `Refused` with a sentence for the sender."""
        skill, node = await self._engine.store.write(self._choose)
        params = {"file": file.model_dump(), "hotwords": hotwords(self._engine.access)}
        step = Step.model_validate({"id": "hear", "skill": skill, "params": params})
        return str(await run_silently(self._engine, step, "识别语音", TRANSCRIBE_SECONDS, near or node))

    def _choose(self, _: Tx) -> tuple[str, str | None]:
        """The skill, and a node to prefer: always the same one, whose model is warm."""
        for skill in (transcribe.spec.name, transcribe_remotely.spec.name):
            if self._roster is None:
                if skill in self._engine.catalog.specs:
                    return skill, None
                continue
            for name, node in sorted(self._roster.nodes.items()):
                presence = self._roster.presence.get(node.id)
                if presence and presence.state in ("online", "expected") and skill in presence.versions:
                    return skill, name
        raise Refused("现在没有能识别语音的节点在线。请管理员启动节点后再发一次。", "unavailable")


def hotwords(access: Access) -> list[str]:
    """The workspace's names, people first. They may go to an endpoint, so nothing limited or personal is among them."""
    workspace = access.workspace
    words = [
        word
        for section in (workspace.contacts, workspace.employees, workspace.groups, workspace.datasets, workspace.feeds)
        for name, each in section.items()
        for word in (name, *each.aliases)
    ]
    for name, dataset in workspace.datasets.items():
        if not access.is_limited([f"dataset:{name}"]):
            words += [*dataset.measures, *dataset.dimensions]
            listed = (values for column, values in dataset.dimensions.items() if column not in dataset.personal)
            words += [value for values in listed for value in values]
    return list(dict.fromkeys(words))[:MAX_HOTWORDS]
