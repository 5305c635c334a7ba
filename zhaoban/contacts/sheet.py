"""Colleagues from a spreadsheet: one's own, or the directory as DingTalk or WeCom exports it."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path
from typing import Any

from skills.addresses import is_address, is_email
from skills.builtin.tables.files import read_files
from skills.builtin.tables.grid import ROW, Part
from skills.builtin.tables.layout import plain
from skills.errors import Failure
from zhaoban.contacts.merging import Colleague, Department, printable
from zhaoban.errors import StartError

MAX_ROWS = 50_000

_HEADERS = {
    "name": "姓名|名字|员工姓名|成员姓名|联系人|name",
    "email": "(企业|工作|电子)?(邮箱|邮件)(地址)?|e-?mail",
    "department": "(所属|所在)?部门(名称)?|[一二三四五1-7]级部门|department",
    "aliases": "别名|昵称|花名|称呼",
    "dingtalk": "钉钉(userid|id|账号)|员工userid",
    "wecom": "(企业微信|企微)(userid|id|账号)",
    "account": "[账帐]号|userid",
}
_NOTHING = re.compile(r"[-—/]*|无|暂无|n/?a|null|#n/a", re.IGNORECASE)
_TOTAL = re.compile(r"(合计|总计|小计)|共\d+人|.*[:：]")


def read_sheet(path: Path, platform: str | None) -> tuple[list[Colleague], list[str]]:
    """The people, and notes on how they were read. A column that is just called 账号 holds ids on `platform`."""
    if not path.is_file():
        raise StartError(f"找不到文件 {path}。要从钉钉导入，请写 dingtalk。")
    try:
        part, notes = _table(path)
    except Failure as failure:
        hint = "请只留下要用的那张。" if failure.diagnosis.code == "which_sheet" else failure.diagnosis.hint
        raise StartError(failure.diagnosis.message + hint) from None
    if part.rows.height > MAX_ROWS:
        raise StartError(f"{path.name} 有 {part.rows.height:,} 行，一次最多导入 {MAX_ROWS:,} 行。")
    columns = {
        kind: [name for name in part.columns if re.fullmatch(rf"({header})\*?(\(.*\))?", plain(name))]
        for kind, header in _HEADERS.items()
    }
    if unplaced := columns.pop("account"):
        if platform and not columns[platform]:
            columns[platform] = unplaced
        else:
            notes.append(f"没有用「{unplaced[0]}」这一列。如果它是聊天账号，请把列名改成 钉钉UserID 或 企业微信账号。")
    if not columns["name"]:
        raise StartError(f"{path.name} 里没有「姓名」这一列。现有的列：{'、'.join(part.columns[:20])}。")
    notes.append("用到的列：" + "、".join(name for names in columns.values() for name in names))
    people: dict[object, Colleague] = {}
    for row in _rows(part):
        where = f"{path.name} 第 {row[ROW]} 行"
        if any(_text(row[name]) for name in part.overflow):
            raise StartError(f"{where}的列比表头多，可能是有逗号没加引号。请改正后再导入。")
        if person := _colleague(row, columns, where, notes):
            # Someone in two departments may have two rows.
            key = (person.name, person.accounts or (person.email or "").lower() or person.departments)
            first = people.get(key, person)
            people[key] = replace(first, departments=tuple(dict.fromkeys(first.departments + person.departments)))
    return list(people.values()), notes


def _table(path: Path) -> tuple[Part, list[str]]:
    """The usual heading finds the header under any amount of instructions."""
    try:
        parts, notes = read_files({path: path.name}, None, ["姓名"])
    except Failure as failure:
        if failure.diagnosis.code != "unknown_column":
            raise
        parts, notes = read_files({path: path.name}, None, [])
    return parts[0], notes


def _rows(part: Part) -> list[dict[str, Any]]:
    rows = {row[ROW]: row for row in part.rows.iter_rows(named=True)}
    for column, merges in part.merges.items():
        for _, first, last in merges:
            for number in rows.keys() & range(first + 2, last + 2):
                rows[number][column] = rows[first + 1][column]
    return list(rows.values())


def _text(cell: str | None) -> str:
    text = printable(unicodedata.normalize("NFKC", cell or "")).removeprefix("'")
    text = re.sub(r'^="(.*)"$', r"\1", text)  # How exports keep Excel from dropping an id's zeros.
    return "" if _NOTHING.fullmatch(text) else text


def _name(text: str) -> str:
    """Two-character names are often padded to the width of three."""
    return re.sub(r"(?<=[一-鿿]) (?=[一-鿿])", "", text.strip())


def _colleague(row: dict[str, Any], columns: dict[str, list[str]], where: str, notes: list[str]) -> Colleague | None:
    cells = {kind: list(filter(None, (_text(row[name]) for name in names))) for kind, names in columns.items()}
    name = _name(cells["name"][0]) if cells["name"] else ""
    if not any(cells.values()) or plain(name) == plain(columns["name"][0]):
        return None
    if not any(map(str.isalpha, name)) or len(name) > 40 or _TOTAL.match(name) or "@" in name:
        notes.append(f"跳过了 {where}：没有姓名，或者不像一个人。")
        return None
    email = next(iter(cells["email"]), None)
    if email and not is_email(email):
        raise StartError(f"{where}：{email} 不是一个邮箱地址，请改正或清空这一格。")
    accounts = tuple(f"{platform}:{each}" for platform in ("dingtalk", "wecom") for each in cells[platform][:1])
    for account in accounts:
        if not is_address(account) or re.search(r":\d(\.\d+)?E\+\d+$|:[\d,]+\.0+$|,", account, re.IGNORECASE):
            raise StartError(f"{where}：账号 {account} 不对，可能被表格软件当成了数字。请把这一列设成文本，重新导出。")
    aliases = tuple(_name(each) for text in cells["aliases"] for each in re.split("[,;、/]", text) if each.strip())
    return Colleague(name, email, accounts, aliases, _departments(cells["department"]))


def _departments(cells: list[str]) -> tuple[Department, ...]:
    """One column holds a list of paths such as 销售部/华东区. Several columns hold the levels of one path."""
    paths = re.split("[,;、|]", cells[0]) if len(cells) == 1 else ["/".join(cells)]
    levels = (
        tuple(_name(each) for each in re.split(r"[/>\\]|(?<![A-Za-z])-|-(?![A-Za-z])", path) if each.strip())
        for path in paths
    )
    return tuple(dict.fromkeys(filter(None, levels)))
