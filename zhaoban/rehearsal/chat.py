"""What a plugin's test talks to."""

import json
import re
import time
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zhaoban.rehearsal.stage import APPROVER, GROUP, MEMBER, Stage

_ACKNOWLEDGEMENT = re.compile("^收到，正在", re.MULTILINE)


@dataclass(frozen=True)
class Reply:
    text: str
    buttons: list[str]
    files: dict[str, bytes]
    """By name."""


class Chat:
    """A group chat with the bot. `by` and `group` name any of the workspace's contacts and groups."""

    timeout: float = 30
    """Seconds to wait for each reply."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._group, self._speaker = GROUP, MEMBER
        self._read: Counter[str] = Counter()
        self._pressed: set[str] = set()

    @property
    def folder(self) -> Path:
        """The copy of the workspace, which is the skills' `ctx.folder`."""
        return self._stage.folder

    def configure(self, toml: str) -> None:
        """Lays these settings over the copy's zhaoban.toml, before anything is said."""
        self._stage.configure(tomllib.loads(toml))

    def say(self, text: str, *, by: str = MEMBER, group: str | None = None) -> None:
        """The conversation stays in `group` from then on."""
        self._group, self._speaker = group or self._group, by
        self._post("messages", by, text=text)

    def expect(self, *words: str, group: str | None = None) -> Reply:
        """The bot's next message, which must have each of the words. Its 收到 is passed over."""
        __tracebackhide__ = True
        group = group or self._group
        message = self._next(group)
        self._read[group] += 1
        if missing := [word for word in words if word not in message["text"]]:
            raise AssertionError(f"回复里没有“{missing[0]}”。{self._transcript(group)}")
        files = {file["name"]: self._stage.request("GET", file["url"]) for file in message["files"]}
        return Reply(message["text"], [button["label"] for button in message["buttons"]], files)

    def click(self, label: str, *, by: str | None = None) -> None:
        """Presses that button of the message just read, or else of the next. The last speaker does, by default."""
        __tracebackhide__ = True
        read = self._replies(self._group)[: self._read[self._group]]
        buttons = _buttons(read[-1]) if read else {}
        person = by or self._speaker
        if label not in buttons or f"{person} {buttons[label]}" in self._pressed:
            self.expect()
            buttons = _buttons(self._replies(self._group)[self._read[self._group] - 1])
        if label not in buttons:
            raise AssertionError(f"回复里没有“{label}”按钮。{self._transcript(self._group)}")
        self._pressed.add(f"{person} {buttons[label]}")
        self._post("clicks", person, value=buttons[label])

    def approve(self, *, by: str = APPROVER) -> None:
        __tracebackhide__ = True
        self.click("批准", by=by)

    def reject(self, *, by: str = APPROVER) -> None:
        __tracebackhide__ = True
        self.click("拒绝", by=by)

    def _path(self, group: str) -> str:
        return f"/api/chats/{self._stage.address('groups', group)}"

    def _post(self, what: str, person: str, **body: str) -> None:
        body["sender"] = self._stage.address("contacts", person)
        self._stage.request("POST", f"{self._path(self._group)}/{what}", json.dumps(body).encode())

    def _messages(self, group: str) -> list[dict[str, Any]]:
        return list(json.loads(self._stage.request("GET", f"{self._path(group)}/messages"))["messages"])

    def _replies(self, group: str) -> list[dict[str, Any]]:
        return [
            each for each in self._messages(group) if each["from_bot"] and not _ACKNOWLEDGEMENT.search(each["text"])
        ]

    def _next(self, group: str) -> dict[str, Any]:
        __tracebackhide__ = True
        self._messages(group)  # Starting up is not counted.
        deadline = time.monotonic() + self.timeout
        while not (unread := self._replies(group)[self._read[group] :]):
            if time.monotonic() > deadline:
                raise AssertionError(f"等了 {self.timeout:g} 秒，没有等到回复。{self._transcript(group)}")
            time.sleep(0.05)
        return unread[0]

    def _transcript(self, group: str) -> str:
        return "对话是这样的：\n" + "\n".join(f"{each['name']}：{each['text']}" for each in self._messages(group))


def _buttons(message: dict[str, Any]) -> dict[str, str]:
    return {button["label"]: button["value"] for button in message["buttons"]}
