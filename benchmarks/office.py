"""A carrier's office that is on DingTalk, WeCom and the web chat at once."""

import itertools
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from benchmarks.browser import Console, a_browser
from benchmarks.chats import PlatformChat, WebChat
from benchmarks.common import a_site
from benchmarks.waybills import total, waybills, write_csv, write_xlsx
from tests.harness import Mailbox
from tests.system.platforms import DingTalk, WeCom
from tests.voice.transcriber import Transcriber

CHANNELS = ("dingtalk", "wecom", "web")
SEATS = 120
"""Each timed request has a person and a group to itself, so that none follows up on another or meets a rate limit."""
MEMO = "查一下YD77到哪了"

SETTINGS = """
[mail]
host = "127.0.0.1"
port = {port}
security = "none"
sender = "zhaoban@example.com"

[contacts."出纳"]
email = "cashier@example.com"

[contacts."韩总"]
accounts = ["web:han", "dingtalk:han", "wecom:han"]
role = "admin"
"""
DATASET = """
[datasets."{}"]
source = "{}"
date = "寄件日期"
measures = ["运费"]
dimensions = ["网点", "产品"]
"""
RULE = """
name: 延误{channel}
source: {channel}
when: payload.hours > 24
steps:
  - {{skill: chat.post, params: {{to: [{channel}0群], text: "${{object}} 延误了"}}}}
"""
PLUGIN = '''
import time

from zhaoban import Context, skill

@skill("parcel.trace", effect="none", says=["查一下{number}到哪了"])
def trace(ctx: Context, number: str) -> str:
    """查件"""
    return f"{number}已到分拨中心"

@skill("parcel.refund", risk="high", says=["给{number}退运费"])
def refund(ctx: Context, number: str) -> str:
    """退运费"""
    return f"{number}的运费退了"

@skill("parcel.count", effect="none", says=["盘一下{place}"])
def count(ctx: Context, place: str) -> None:
    """盘点"""
    (ctx.folder / "counting").write_text(ctx.run_id)
    time.sleep(3600)
'''


@dataclass
class Books:
    """A data set, its counterpart that lacks one row, and the first as a spreadsheet."""

    name: str
    counterpart: str
    rows: int
    total: str
    spreadsheet: bytes


def _write_books(site, name, counterpart, count):
    rows = waybills(count)
    for dataset, its_rows in ((name, rows), (counterpart, rows[1:])):
        site.write("zhaoban.toml", DATASET.format(dataset, write_csv(site.folder / f"{dataset}.csv", its_rows)), "a")
    return Books(name, counterpart, count, total(rows), write_xlsx(site.root / "sent.xlsx", rows).read_bytes())


def _seat(channel, number):
    name = f"{channel}{number}"
    return f'[contacts.{name}]\naccounts = ["{channel}:{name}"]\n[groups."{name}群"]\nchat = "{channel}:cid{name}"\n'


class Office:
    def __init__(self, stack, small_rows, large_rows):
        self.platforms = {kind.name: stack.enter_context(kind()) for kind in (DingTalk, WeCom)}
        transcriber = stack.enter_context(Transcriber())
        transcriber.script = lambda _: MEMO
        self.mailbox = Mailbox()
        self.mailbox.start()
        stack.callback(self.mailbox.stop)
        self.site = site = stack.enter_context(a_site())
        site.write("zhaoban.toml", SETTINGS.format(port=self.mailbox.port) + transcriber.section)
        site.write("zhaoban.toml", "".join(itertools.starmap(_seat, itertools.product(CHANNELS, range(SEATS)))), "a")
        site.write("plugins/parcel.py", PLUGIN)
        self.small = _write_books(site, "快件", "回单", small_rows)
        self.large = _write_books(site, "干线", "结算", large_rows)
        for channel in CHANNELS:
            site.write(f"rules/{channel}.yaml", RULE.format(channel=channel))
        for platform in self.platforms.values():
            site.write("zhaoban.toml", platform.settings(), "a")
            platform.unleash(defaultdict(list))
        for chat in (("cidwecom0", "wecom0"), (None, "han")):
            self.platforms["wecom"].meet(*chat)
        site.start("up", "--workers", 2)
        for platform in self.platforms.values():
            platform.wait_connected()
        self._seats = defaultdict(lambda: itertools.count(1))
        self.console = Console(stack.enter_context(a_browser()), site, "han")

    def chat(self, channel, seat=None):
        person = f"{channel}{next(self._seats[channel]) if seat is None else seat}"
        return WebChat(self.site, person) if channel == "web" else PlatformChat(self.platforms[channel], person)


@contextmanager
def an_office(small_rows, large_rows):
    with ExitStack() as stack:
        yield Office(stack, small_rows, large_rows)
