"""What a person sees in a chat, and which contents WeCom takes."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

from tests.emulators.dingtalk.chats import BARE_LINK, render
from tests.emulators.wecom.state import Refusal

_LIVE_IN_TEXT = {"mention": r"<@\w+>", "link": r"<a\s", "bare_link": r"[a-z]://\S|www\.\S"}


@dataclass(frozen=True)
class Message:
    chat: str
    """A chat id, the userid for a 1:1 chat, or a webhook's name."""
    via: str
    """`reply`, `send`, `app` or `webhook`."""
    text: str = ""
    source: str = ""
    markup: list[str] = field(default_factory=list)
    """Whatever was shown as more than plain text."""
    links: list[tuple[str, str]] = field(default_factory=list)
    """Each link's label and target."""
    files: list[tuple[str, bytes]] = field(default_factory=list)
    is_image: bool = False
    actions: list[dict] = field(default_factory=list)
    card: str | None = None
    mentioned: list[str] = field(default_factory=list)

    @property
    def buttons(self):
        return [action["text"] for action in self.actions]


class Chats:
    def __init__(self, state):
        self._state = state
        self.shown = defaultdict(list)
        self._task_ids = set()

    def read(self, body, owner, kinds, markdown_bytes):
        """The fields of the `Message` that a body makes."""
        state, kind = self._state, body.get("msgtype")
        state.require(kind in kinds and isinstance(body.get(kind), dict), 40008, f"msgtype {kind}")
        content = body[kind]
        if kind == "template_card":
            fields = self._card(content)
            if fields["card"] in self._task_ids:
                raise Refusal(42014)
            if state.switches.refused_task_id_is_spent:
                self._task_ids.add(fields["card"])
            return fields
        if "media_id" in content:
            file = state.media.get((owner, kind, content["media_id"]))
            state.require(file, 40007, "no such media_id for this sender and type")
            return {"files": [file], "is_image": kind == "image"}
        text = content.get("content")
        state.require_text(text, 2048 if kind == "text" else markdown_bytes, kind)
        if kind == "text":
            return _plain(text) | {"mentioned": content.get("mentioned_list", [])}
        return render(text) | {"source": text}

    def add(self, chat, via, fields):
        self.shown[chat].append(Message(chat, via, **fields))
        if fields.get("card"):
            self._task_ids.add(fields["card"])

    def update(self, chat, task_id, card):
        fields = self._card(card)
        self._state.require(fields["card"] == task_id, 42014, "an update keeps the task_id")
        self.shown[chat] = [replace(old, **fields) if old.card == task_id else old for old in self.shown[chat]]

    def _card(self, card):
        require, kind, buttons = self._state.require, card.get("card_type"), card.get("button_list", [])
        require(kind in ("button_interaction", "text_notice"), 40058, f"card_type {kind}")
        if kind == "text_notice":
            action = card.get("card_action", {})
            require(action.get("type") == 1 and action.get("url"), 42045, "a notice needs card_action")
            buttons = []
        else:
            require(1 <= len(buttons) <= 6, 40016, f"{len(buttons)} buttons")
        require(re.fullmatch(r"[0-9A-Za-z_@-]{1,128}", card.get("task_id", "")), 42014, "bad task_id")
        require(len({button.get("key") for button in buttons}) == len(buttons), 40058, "keys must differ")
        for button in buttons:
            self._state.require_text(button.get("key"), 1024, "a button's key")
            require(button.get("text") and button.get("style", 1) in (1, 2, 3, 4), 40058, "bad button")
        title = card.get("main_title", {})
        require(title.get("title"), 41016, "a card needs a title")
        # A client is taken to cut what is longer than advised.
        lines = title["title"][:26], title.get("desc", "")[:30], card.get("sub_title_text", "")[:112]
        return _plain("\n".join(filter(None, lines))) | {"actions": buttons, "card": card["task_id"]}


def _plain(text):
    markup = [name for name, pattern in _LIVE_IN_TEXT.items() if re.search(pattern, text, re.IGNORECASE)]
    links = [(each, each) for each in BARE_LINK.findall(text)]
    return {"text": text.replace("\u200b", ""), "source": text, "markup": markup, "links": links}
