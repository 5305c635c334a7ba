"""A step's checkpoint, as a node reads and writes it."""

import json

from engine.worker.client import Client, Denied, Unreachable
from skills.checkpoint import Checkpoint
from skills.errors import Failure


class KeptCheckpoint(Checkpoint):
    def __init__(self, coordinators: list[str], session: str, action: str) -> None:
        self._coordinators = coordinators
        self._session = session
        self._path = f"/node/checkpoints/{action}"

    def load(self) -> str:
        return self._exchange(None)

    def save(self, text: str) -> None:
        self._exchange(text)

    def _exchange(self, text: str | None) -> str:
        body = json.dumps({"text": text}).encode()
        try:
            return str(Client(self._coordinators).request("POST", self._path, self._session, lambda: body).json())
        except Denied as denial:
            raise Failure(f"进度记不下来：{denial}", code="checkpoint") from None
        except Unreachable:
            raise Failure("连不上主机，进度记不下来。", code="checkpoint", passing=True) from None
