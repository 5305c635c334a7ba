"""Speech to text, as a silent run on a node."""

from engine.engine import Engine
from engine.plan import Refused
from skills.values import File


class Voice:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def hear(self, file: File, near: str | None = None) -> str:
        raise Refused("现在没有能识别语音的节点，请打字告诉我。")
