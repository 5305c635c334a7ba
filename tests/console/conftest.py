import base64
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.browsing import LAPTOP, PIXEL
from tests.console.visitor import Visitor
from tests.system.conftest import Lab
from tests.system.platforms import DingTalk, WeCom
from tests.voice.transcriber import Transcriber

MORE = """
[contacts."赵六"]
accounts = ["web:zhao", "dingtalk:zhao", "wecom:zhao"]

[contacts."孙七"]
accounts = ["web:sun"]

[groups."口述群"]
chat = "web:spoken"

[datasets."销售"]
source = "sales.csv"
measures = ["销售额"]
dimensions = {"渠道" = ["门店", "网店"]}

[datasets."工资"]
source = "pay.csv"
measures = ["实发"]
dimensions = ["部门"]
people = ["李总"]

[datasets."奖金"]
source = "pay.csv"
people = ["李总"]

[datasets."底价"]
source = "floor.csv"
measures = ["底价额"]
groups = ["管理群"]

[datasets."战绩"]
source = "days.csv"
date = "日期"
measures = ["成交额"]
dimensions = ["小组"]

[sources.pay]
dataset = "工资"

[skills."hr.raise"]
people = ["李总"]
"""
PLUGIN = f'''
from typing import Literal

from skills.errors import Invalidated
from skills.period import Period
from skills.values import Contact, Where
from zhaoban import Context, skill

@skill("hr.raise", effect="none")
def give_raise(ctx: Context, note: str) -> str:
    """调薪"""
    raise Invalidated(note)

@skill("shop.export", effect="none")
def export(ctx: Context, button: str) -> str:
    """导出后台"""
    if button != "下载":
        path = ctx.scratch / "页面.png"
        path.write_bytes({base64.b64decode(PIXEL)!r})
        raise Invalidated(f"页面上没有“{{button}}”。", screenshot=ctx.save(path), controls=["按钮「下载」"])
    return "导出好了"

@skill("t.form", effect="none")
def form(
    ctx: Context, code: str, period: Period, to: list[Contact], where: Where, top: int = 5,
    order: Literal["asc", "desc"] = "desc", is_final: bool = False,
) -> list:
    """填表"""
    if not is_final:
        raise Invalidated("还不是定稿。")
    return [code, str(period), to, where, top, order]
'''


@pytest.fixture(scope="session")
def office(tmp_path_factory):
    """王芳 and 赵六 are members, 李总 approves and alone may see pay, and 张总 is the admin."""
    with DingTalk() as dingtalk, WeCom() as wecom, Transcriber() as transcriber:
        lab = Lab(tmp_path_factory.mktemp("console"))
        lab.platforms = {"dingtalk": dingtalk, "wecom": wecom}
        lab.transcriber = transcriber
        lab.write("zhaoban.toml", MORE + dingtalk.settings() + wecom.settings() + transcriber.section, "a")
        lab.write("plugins/console.py", PLUGIN)
        lab.write("sales.csv", "渠道,销售额\n门店,700\n网店,55\n")
        lab.write("pay.csv", "部门,实发\n机要室,98765\n")
        lab.write("floor.csv", "底价额\n43210\n")
        lab.yesterday = day = datetime.now(ZoneInfo("Asia/Shanghai")).date() - timedelta(days=1)
        lab.write("days.csv", f"日期,小组,成交额\n{day - timedelta(days=1)},甲组,1\n{day},甲组,700\n{day},乙组,55\n")
        try:
            lab.start("up", "--workers", "1")
            dingtalk.wait_connected()
            wecom.wait_connected()
            yield lab
        finally:
            lab.close()


@pytest.fixture
def console(office, visit):
    """Opens a page of the console as someone who has signed in by the link that the bot sent them."""

    def console(address, account="zhang", device=LAPTOP):
        cookies = [Visitor.by_chat(office, account).cookie]
        return visit(f"{office.url}/console#/{address}", device, storage_state={"cookies": cookies})

    return console
