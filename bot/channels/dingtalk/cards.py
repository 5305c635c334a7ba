"""What a card with buttons looks like on the wire. Its name is its `outTrackId`, and a button's value is its id."""

import re
from typing import Any
from urllib.parse import quote

from bot.channels.base import Button, Outgoing
from bot.channels.dingtalk import markup
from skills.addresses import is_direct, local_id

PUBLIC_TEMPLATE = "1366a1eb-bc54-4859-ac88-517c56a9acb1.schema"
_PARAMETER_BYTES = 1000
TEXT_BYTES = _PARAMETER_BYTES - 50
"""Leaves room for the mark on a repeated send."""

_EXCERPT_BYTES = 200
_TYPED_CLICK = re.compile(r".*（按钮 ([ -~]{1,64})）", re.DOTALL)


def excerpt(text: str) -> str:
    """Stands on the card when its text has gone ahead as a message."""
    start = next(markup.pieces(text, _EXCERPT_BYTES), "")
    return f"{start}……\n完整内容见机器人单独发出的消息。"


def creation(part: Outgoing, template: str, robot_code: str, names: dict[str, str], aside: str) -> dict[str, Any]:
    """`names` are the people to mention, by staff id."""
    space: dict[str, Any]
    if is_direct(part.chat):
        space = {
            "openSpaceId": f"dtv1.card//IM_ROBOT.{local_id(part.chat)}",
            "imRobotOpenSpaceModel": {"supportForward": False},
            "imRobotOpenDeliverModel": {"spaceType": "IM_ROBOT", "robotCode": robot_code},
        }
    else:
        space = {
            "openSpaceId": f"dtv1.card//IM_GROUP.{local_id(part.chat)}",
            "imGroupOpenSpaceModel": {"supportForward": False},
            "imGroupOpenDeliverModel": {"robotCode": robot_code, **({"atUserIds": names} if names else {})},
        }
    return {
        "cardTemplateId": template,
        "outTrackId": part.card,
        "callbackType": "STREAM",
        "userIdType": 1,
        "cardData": _card_data(part.text, part.buttons, aside),
        **space,
    }


def closing(part: Outgoing) -> dict[str, Any]:
    return {
        "outTrackId": part.closes,
        "cardData": _card_data(part.text, []),
        "cardUpdateOptions": {"updateCardDataByKey": True},
    }


def typing_link(button: Button) -> str:
    """For a message that stands in for a card: a link that makes the client post the click as the person's text."""
    return "dtmd://dingtalkclient/sendMessage?content=" + quote(f"{button.label}（按钮 {button.value}）", safe="")


def typed_click(text: str) -> str | None:
    """The button's value, if a `typing_link` posted this text."""
    match = _TYPED_CLICK.fullmatch(text)
    return match[1] if match else None


def _card_data(text: str, buttons: list[Button], aside: str = "") -> dict[str, Any]:
    shown = 0
    while shown < len(buttons) and len(_button_list(buttons[: shown + 1]).encode()) <= _PARAMETER_BYTES:
        shown += 1
    return {
        "cardParamMap": {
            "title": "照办",
            "markdown": markup.markdown(text),
            "tips": aside + ("按钮放不下了，其余选项请直接回复。" if shown < len(buttons) else ""),
            "sys_full_json_obj": _button_list(buttons[:shown]),
        }
    }


def _button_list(buttons: list[Button]) -> str:
    entries = [{"text": button.label, "color": "blue", "id": button.value, "request": True} for button in buttons]
    return markup.compact_json({"msgButtons": entries})
