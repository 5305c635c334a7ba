"""Template cards: how a message with buttons is divided, how it looks open and closed, and its clicks."""

import hashlib
import secrets
import time
from dataclasses import dataclass, field
from typing import Any

from bot.channels.base import Outgoing
from bot.channels.wecom.markup import clip, inert

CLICK_SECONDS = 4.8
"""WeCom gives 5 s, from before the click reached us."""

_MOST_BUTTONS = 6
_TITLE_CHARACTERS = 26
_TEXT_CHARACTERS = 112
_LABEL_CHARACTERS = 10
_EXCERPT_CHARACTERS = 40
_OUTCOME_CHARACTERS = 200
_REPEAT_MARK_CHARACTERS = 4
_MOST_REMEMBERED = 1000
# A card without buttons has to lead somewhere when tapped.
_NOWHERE = {"type": 1, "url": "https://work.weixin.qq.com"}


@dataclass(frozen=True)
class Click:
    task_id: str
    req_id: str = ""
    """Set for a click on the AI bot's card,"""
    response_code: str = field(default="", repr=False)
    """and this for one on the app's."""
    at: float = field(default_factory=time.monotonic)


def divide(message: Outgoing) -> tuple[str, list[Outgoing]]:
    """The text that has to go ahead as a message, since a card would cut it, and then the cards."""
    text, buttons, ahead = message.text, message.buttons, ""
    if any(len(button.label) > _LABEL_CHARACTERS for button in buttons):
        text += "\n\n按钮依次是：" + "".join(f"\n· {button.label}" for button in buttons)
    if len(inert(text)) > _TEXT_CHARACTERS - _REPEAT_MARK_CHARACTERS:
        ahead, text = text, f"{_excerpt(text)}\n完整内容见上面的消息。"
    return ahead, [
        Outgoing(
            chat=message.chat,
            card=message.card,
            text="更多选项" if start else text,
            buttons=buttons[start : start + _MOST_BUTTONS],
        )
        for start in range(0, len(buttons), _MOST_BUTTONS)
    ]


def opened(part: Outgoing) -> dict[str, Any]:
    """Each try has a new task_id. WeCom refuses one that it has seen, even if it may never have shown that card."""
    return {
        "card_type": "button_interaction",
        "task_id": f"{_digest(part.card)}-{secrets.token_hex(6)}",
        "main_title": {"title": "照办"},
        "sub_title_text": inert(part.text),
        "button_list": [{"text": inert(button.label), "style": 1, "key": button.value} for button in part.buttons],
    }


def closed(task_id: str, text: str) -> dict[str, Any]:
    """The last paragraph of the text says how the card ended."""
    title, shown = "照办", inert(text)
    if len(shown) > _TEXT_CHARACTERS:
        question, _, outcome = shown.rpartition("\n\n")
        if len(question) <= _TEXT_CHARACTERS:
            # The question may stand nowhere but on this card, so it stays whole.
            title, shown = clip(outcome, _TITLE_CHARACTERS), question or clip(outcome, _TEXT_CHARACTERS)
        else:
            shown = clip(f"{_excerpt(question)}\n\n{outcome}", _TEXT_CHARACTERS)
    notice = {"card_type": "text_notice", "task_id": task_id, "card_action": _NOWHERE}
    return notice | {"main_title": {"title": title}, "sub_title_text": shown}


def farewell(text: str) -> str:
    """Stands in for the closing of a card that cannot be edited."""
    question, _, outcome = text.rpartition("\n\n")
    if not question:
        return f"“{_excerpt(outcome)}”已结束。"
    return f"“{_excerpt(question)}”\n{clip(outcome, _OUTCOME_CHARACTERS)}"


class Table:
    """The cards of this process. Forgetting them costs a message in place of an edit, and no more."""

    def __init__(self) -> None:
        self._clicks: dict[str, Click] = {}
        self._questions: dict[str, str] = {}
        self._endings: dict[str, str] = {}

    def note_shown(self, part: Outgoing) -> None:
        if _digest(part.card) not in self._questions:
            _remember(self._questions, _digest(part.card), part.text)

    def note_click(self, click: Click) -> str | None:
        """Keeps it for the card's closing. If that has been, gives the text that the card should show by now."""
        card = click.task_id.partition("-")[0]
        if card not in self._endings:
            _remember(self._clicks, card, click)
        return self._endings.get(card)

    def close(self, part: Outgoing) -> Click | None:
        """The click with which the card can still be edited."""
        _remember(self._endings, _digest(part.closes), part.text)
        click = self._clicks.pop(_digest(part.closes), None)
        return click if click and (click.response_code or time.monotonic() - click.at < CLICK_SECONDS) else None

    def is_news(self, part: Outgoing) -> bool:
        """Whether a closing says anything that the card does not."""
        return not self._questions.get(_digest(part.closes), "").startswith(part.text)


def _remember(memory: dict[str, Any], card: str, value: object) -> None:
    memory[card] = value
    if len(memory) > _MOST_REMEMBERED:
        del memory[next(iter(memory))]


def _digest(name: str | None) -> str:
    return hashlib.sha256(str(name).encode()).hexdigest()[:24]


def _excerpt(text: str) -> str:
    return clip(" ".join(text.split()), _EXCERPT_CHARACTERS)
