"""Colleagues from DingTalk's directory."""

import asyncio
from pathlib import Path

from bot.channels.base import NoAnswer, Undelivered
from bot.channels.dingtalk.directory import read_directory
from bot.channels.dingtalk.settings import DingTalkSettings
from skills.addresses import is_email
from zhaoban.contacts.merging import Colleague, printable
from zhaoban.errors import StartError
from zhaoban.sections import load_section
from zhaoban.settings import wrong


def read_dingtalk(folder: Path) -> tuple[list[Colleague], list[str]]:
    settings = load_section(folder, "dingtalk", DingTalkSettings)
    if settings is None:
        raise StartError(wrong(folder, ("dingtalk",), "还没有这一节，请先填上 client_id 和 client_secret"))
    try:
        found = asyncio.run(read_directory(settings))
    except (Undelivered, NoAnswer) as problem:
        raise StartError(f"读不了钉钉的通讯录：{problem}") from None
    people = [
        Colleague(
            printable(each.name) or each.staff_id,
            each.email if is_email(each.email) else None,
            accounts=(f"dingtalk:{each.staff_id}",),
            departments=tuple((printable(name.replace("/", "")),) for name in each.departments),
        )
        for each in found
    ]
    has_emails = any(person.email for person in people)
    return people, [] if has_emails else [
        "钉钉没有给出邮箱。需要的话，请给应用开通“邮箱等个人信息”（fieldEmail）权限。"
    ]
