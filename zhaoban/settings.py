"""Reads zhaoban.toml and the environment. A wrong setting is reported with its file, its key and the fix."""

import tomllib
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from skills import faults
from skills.decoding import decoded
from skills.faults import suggestion as suggestion
from skills.saving import save_text
from skills.settings import MissingVariable, Secret, expand
from skills.workspace import Workspace
from zhaoban.errors import StartError

FILE = "zhaoban.toml"
SECRETS = "secrets.env"

Model = TypeVar("Model", bound=BaseModel)
Key = tuple[int | str, ...]


def wrong(folder: Path, key: Key, fix: str) -> str:
    return f"{folder / FILE}：{'.'.join(str(part) for part in key if isinstance(part, str))}：{fix}"


def unset(variable: str) -> str:
    return f"环境变量 {variable} 没有设置，请设置它，或者在工作区的 {SECRETS} 里加一行 {variable}=…"


def read_text(path: Path) -> str:
    """Notepad saves with a BOM, or as UTF-16 or GBK."""
    text = decoded(path.read_bytes())
    if text is None:
        raise StartError(f"{path}：认不出这个文件的编码，请用记事本另存为 UTF-8。")
    return text


def read_file(folder: Path) -> dict[str, Any]:
    path = folder / FILE
    if not path.is_file():
        raise StartError(f"找不到 {path}。请用 --workspace 指定工作区，或先运行 zhaoban init {folder}")
    try:
        return _parsed(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise StartError(faults.toml_fault(path, error)) from None


@lru_cache(maxsize=1)
def _parsed(text: str) -> dict[str, Any]:
    """Each section is loaded by itself, and thousands of contacts take a while to parse."""
    return tomllib.loads(text)


def write_file(folder: Path, text: str) -> None:
    """As UTF-8, which TOML asks for, and whole or not at all."""
    save_text(folder / FILE, text)


def validated(folder: Path, model: type[Model], raw: Any, at: Key = ()) -> Model:
    """`raw`, found under the key `at`, as a model."""
    try:
        return model.model_validate(_expanded(folder, raw, model, at))
    except ValidationError as error:
        problems = (wrong(folder, at + each["loc"], faults.fix(model, each)) for each in error.errors())
        raise StartError("\n".join(problems)) from None


def load_workspace(folder: Path) -> Workspace:
    """The company alone, which needs no accounts and no secrets."""
    return workspace_in(folder, read_file(folder))


def workspace_in(folder: Path, settings: dict[str, Any]) -> Workspace:
    raw = {key: value for key, value in settings.items() if key in Workspace.model_fields}
    workspace = validated(folder, Workspace, raw)
    if problems := [wrong(folder, key, fix) for key, fix in _broken_links(workspace)]:
        raise StartError("\n".join(problems))
    return workspace


def _expanded(folder: Path, raw: Any, declared: Any, at: Key) -> Any:
    """Fills in `${ENV}`, except in secrets: those are read where they are used, which may be another machine."""
    if isinstance(raw, dict):
        return {key: _expanded(folder, item, faults.type_at(declared, key), (*at, key)) for key, item in raw.items()}
    if isinstance(raw, list):
        return [_expanded(folder, item, faults.type_at(declared, 0), at) for item in raw]
    try:
        return expand(raw) if isinstance(raw, str) and declared is not Secret else raw
    except MissingVariable as error:
        raise StartError(wrong(folder, at, unset(error.name))) from None


def _broken_links(workspace: Workspace) -> Iterator[tuple[Key, str]]:
    def missing(key: Key, names: list[str] | None, section: str) -> Iterator[tuple[Key, str]]:
        for name in names or ():
            if name not in getattr(workspace, section):
                yield key, f'没有 [{section}."{name}"]，请添加它，或改成已有的名字'

    accounts = Counter(account for contact in workspace.contacts.values() for account in set(contact.accounts))
    for name, contact in workspace.contacts.items():
        yield from missing(("contacts", name, "members"), contact.members, "contacts")
        for account in contact.accounts:
            if accounts[account] > 1:
                yield ("contacts", name, "accounts"), f"{account} 写给了不止一个人，请只保留一处"
    chats = Counter(group.chat for group in workspace.groups.values())
    for name, group in workspace.groups.items():
        if chats[group.chat] > 1:
            yield ("groups", name, "chat"), f"{group.chat} 写给了不止一个群，别名请写在 aliases 里"
    for section in ("datasets", "skills"):
        for name, limits in getattr(workspace, section).items():
            yield from missing((section, name, "people"), limits.people, "contacts")
            yield from missing((section, name, "groups"), limits.groups, "groups")
    for name, dataset in workspace.datasets.items():
        yield from missing(("datasets", name, "unmasked_for"), dataset.unmasked_for, "contacts")
