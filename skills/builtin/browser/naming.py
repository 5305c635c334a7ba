"""Matches the names that people use to the controls that a page has."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from skills.builtin.tables.wording import listed

PRESSED = ("button", "link")
FILLED = ("text", "picker", "select", "checkbox", "radio")
_KINDS = {
    "button": "按钮",
    "link": "链接",
    "option": "选项",
    "text": "输入框",
    "picker": "选择框",
    "select": "下拉框",
    "checkbox": "勾选框",
    "radio": "单选",
}
_WHAT = r"(?:全部|所有|当前|本页|查询|结果|数据|报表|表格|明细|列表|文件|订单|账单|记录|为|到|excel|csv|xlsx?|pdf)*"
_ONLY_READS = re.compile(
    rf"(?:批量)?(?:导出|下载|export|download){_WHAT}|查询|搜索|筛选|search|下一?页|后一?页|next(?:page)?"
)


@dataclass
class Control:
    kind: str
    names: list[str]
    code: str = ""
    """Its `name` attribute."""
    id: str = ""
    href: str = ""
    options: list[str] = field(default_factory=list)
    row: list[str] = field(default_factory=list)
    """The cells of the table row that it is in."""
    disabled: bool = False

    def spelled(self) -> str:
        css = f"css=#{self.id}" if self.id else f'css=[name="{self.code}"]' if self.code else ""
        more = [listed(self.options) if self.options else "", "不可用" if self.disabled else "", css]
        return " ".join(filter(None, [f"{_KINDS[self.kind]}「{self.names[0] if self.names else ''}」", *more]))


def selector(name: str) -> str | None:
    return name.removeprefix("css=") if name.startswith(("css=", "#", ".", "[")) else None


def plain(name: str) -> str:
    """Without what decorates a name: spaces, a star, a colon, brackets, arrows, icons, and a placeholder's 请输入."""
    bare = re.sub(r"[\s*:\[\]【】<>«»‹›←→\u200b\ue000-\uf8ff]", "", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"^请(?:输入|选择|填写)(?:您的|你的)?", "", bare) or name.strip()


def matching(name: str, controls: Sequence[Control], kinds: Collection[str], row: str | None = None) -> list[int]:
    """The positions of the controls that the name could mean. `a|b` is either, and a part of a name is never enough."""
    wanted = set(map(plain, name.split("|")))
    fitting = [(at, each) for at, each in enumerate(controls) if each.kind in kinds and (not row or row in each.row)]
    found = [at for at, each in fitting if selector(name) or wanted & set(map(plain, each.names))]
    found = found or [at for at, each in fitting if each.kind in FILLED and each.code and plain(each.code) in wanted]
    # Links to one address, as in a pager above and below a list, are one control.
    targets = {controls[at].href for at in found}
    return found[:1] if len(targets) == 1 and all(targets) else found


def only_reads(control: Control) -> bool:
    """By what the control shows, whatever it was called in the plan."""
    return bool(control.names) and _ONLY_READS.fullmatch(plain(control.names[0])) is not None
