"""`zhaoban contacts import`: shows what would change, and then writes it into zhaoban.toml."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

import tomlkit
import typer

from skills.workspace import Workspace
from zhaoban.asking import agrees
from zhaoban.contacts.merging import Colleague, Merge, merge
from zhaoban.contacts.stored import with_admitted
from zhaoban.errors import StartError
from zhaoban.settings import FILE, load_workspace, read_file, read_text, workspace_in, write_file

_LABELS = {"email": "邮箱", "accounts": "账号", "aliases": "别名", "members": "成员"}
_MOST_NEW_SHOWN = 50


def import_contacts(folder: Path, source: str, yes: bool) -> None:
    workspace, before = load_workspace(folder), read_text(folder / FILE)
    people, notes = _read(folder, source)
    if not people:
        raise StartError("\n".join([*notes, "一个人也没有读到。"]))
    accounts = Counter(account for person in people for account in person.accounts)
    if shared := [account for account, count in accounts.items() if count > 1]:
        raise StartError(f"账号 {shared[0]} 写给了不止一个人，请改正后再导入。")
    current = with_admitted(folder, workspace)
    # Someone who was removed is still in the file, and must not be added to it a second time.
    current = current.with_people(workspace.contacts | current.contacts, current.groups)
    merged = merge(workspace, current, people, (lambda _: None) if yes else agrees)
    after = _changed(before, workspace, merged)
    try:
        result = workspace_in(folder, tomllib.loads(after))
    except tomllib.TOMLDecodeError:
        raise StartError(
            f'{folder / FILE} 里联系人的写法没法自动添加。请每人写成一节，比如 [contacts."李总"]。'
        ) from None
    for line in (f"读到 {len(people):,} 个人。", *notes, *_preview(workspace, result, merged), *merged.notes):
        typer.echo(line)
    if not merged.changes or not (yes or agrees(f"写进 {folder / FILE} 吗？")):
        typer.echo("没有改动。")
        return
    if read_text(folder / FILE) != before:
        raise StartError(f"{folder / FILE} 刚刚被改过，我没有写入。请再导入一次。")
    write_file(folder, after)
    typer.echo("已写入，重启后生效。")


def _read(folder: Path, source: str) -> tuple[list[Colleague], list[str]]:
    if source in ("dingtalk", "钉钉"):
        from zhaoban.contacts.dingtalk import read_dingtalk

        return read_dingtalk(folder)
    from zhaoban.contacts.sheet import read_sheet

    platforms = read_file(folder).keys() & {"dingtalk", "wecom"}
    return read_sheet(Path(source), platforms.pop() if len(platforms) == 1 else None)


def _changed(text: str, workspace: Workspace, merged: Merge) -> str:
    """Existing contacts are edited where they stand, with their comments. New ones go at the end."""
    newline, text = "\r\n" if "\r\n" in text else "\n", text.replace("\r\n", "\n")
    if edits := {name: keys for name, keys in merged.changes.items() if name in workspace.contacts}:
        document: Any = tomlkit.parse(text)
        contacts = document["contacts"]
        for name, keys in edits.items():
            contact = contacts[name]
            for key, value in keys.items():
                if key in contact:
                    _edit(contact[key], getattr(workspace.contacts[name], key), value)
                else:
                    contact[key] = value
        text = tomlkit.dumps(document)
    new = ({"contacts": {name: keys}} for name, keys in merged.changes.items() if name not in edits)
    return "\n".join([text.rstrip("\n") + "\n", *map(tomlkit.dumps, new)]).replace("\n", newline)


def _edit(written: list[str], old: list[str], new: list[str]) -> None:
    """Item by item, which keeps a comment or a `${ENV}` inside the list."""
    for index in reversed(range(len(old))):
        if old[index] not in new:
            del written[index]
    written.extend([each for each in new if each not in old])


def _preview(old: Workspace, new: Workspace, merged: Merge) -> list[str]:
    added, changed = [], []
    for name, keys in merged.changes.items():
        if name not in old.contacts:
            details = (
                f"部门，{len(keys['members'])} 个成员" if "members" in keys else "  ".join(map(_joined, keys.values()))
            )
            added.append(f"+ {name}  {details}".rstrip())
            continue
        for key, value in keys.items():
            had = getattr(old.contacts[name], key) or []
            for verb, items, others in (("加上", value, had), ("去掉", had, value)):
                if found := [each for each in ([items] if isinstance(items, str) else items) if each not in others]:
                    changed.append(f"~ {name}  {_LABELS[key]}{verb} {_joined(found)}")
    if len(added) > _MOST_NEW_SHOWN:
        added[_MOST_NEW_SHOWN:] = [f"+ ……还有 {len(added) - _MOST_NEW_SHOWN:,} 个"]
    moved = [name for name in new.contacts if new.role_of(name) != old.role_of(name)]
    roles = [f"! {name} 因为所在的部门，角色会从 {old.role_of(name)} 变成 {new.role_of(name)}" for name in moved]
    unmailed = [name for name in merged.changes if not new.contacts[name].email and not new.contacts[name].members]
    warning = (
        f"{len(unmailed):,} 个人没有邮箱（比如{unmailed[0]}），发给他们或他们部门的邮件会发不出去。" if unmailed else ""
    )
    return [*added, *changed, *roles, *filter(None, [warning])]


def _joined(value: str | list[str]) -> str:
    return value if isinstance(value, str) else "、".join(value)
