import io
import runpy
import shutil
import threading
from collections import defaultdict
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from skills.builtin.browser.chromium import find_program
from tests.harness import Site, until

EXAMPLE = Path(__file__).parents[2] / "examples" / "back-office"
PASSWORD = "kept-on-the-node"


@pytest.fixture
def shop():
    program = runpy.run_path(str(EXAMPLE / "shop.py"))
    today = datetime.now(ZoneInfo("Asia/Shanghai")).date()
    with program["Shop"](0, PASSWORD, program["made_up_orders"](today)) as shop:
        shop.days = [str(today - timedelta(days=back)) for back in (4, 3, 2, 1)]
        # A second channel falls, and on the last day sells nothing at all.
        for day, amount in zip(shop.days, ("900.10", "500.20", "100.30"), strict=False):
            shop.orders.append([f"X{day}", f"{day} 23:59:59", "小程序", "食品", "已付款", amount])
        threading.Thread(target=shop.serve_forever, args=[0.05], daemon=True).start()
        yield shop
        shop.shutdown()


@pytest.fixture
def office(tmp_path, shop, require):
    require(find_program(), "Chromium")
    site = Site(tmp_path, SHOP_PASSWORD=PASSWORD)
    shutil.copytree(EXAMPLE / "workflows", site.folder / "workflows")
    site.write("zhaoban.toml", (EXAMPLE / "zhaoban.toml").read_text("utf-8").replace("8801", str(shop.server_port)))
    try:
        site.start("up", "--workers", 1)
        yield site
    finally:
        site.close()


def test_a_sentence_gets_the_days_sums_and_a_report_for_each_falling_channel(office, shop):
    sums = defaultdict(lambda: dict.fromkeys(shop.days, Decimal(0)))
    for _, moment, channel, _, state, amount in shop.orders:
        if state != "已关闭" and moment[:10] in shop.days:
            sums[channel][moment[:10]] += Decimal(amount)
    falling = {name for name, days in sums.items() if all(b * 5 < a * 4 for a, b in pairwise(days.values()))}
    assert falling == {"抖音", "小程序"}

    chat = office.chat()
    chat.say("wang", "跑一下昨天的订单日报")
    run_id = until(lambda: office.get("/api/runs")["runs"], what=chat.replies)[0]["id"]
    run = office.look(run_id, 60)
    assert run["state"] == "completed", chat.replies()

    posts = chat.replies()
    summary = next(post["text"] for post in posts if "按渠道看金额" in post["text"])
    yesterday = {name: days[shop.days[-1]] for name, days in sums.items() if days[shop.days[-1]]}
    for name, amount in [*yesterday.items(), ("合计金额", sum(yesterday.values()))]:
        assert f"{name}：{amount:,.2f}" in summary

    reports = [(post, file) for post in posts for file in post["files"] if file["name"].endswith(".xlsx")]
    assert len(reports) == len(falling), posts
    for name in falling:
        post, file = next(each for each in reports if name in each[1]["name"])
        assert f"{name}：连续 3 天比前一天下降超过 20%" in post["text"]
        book = openpyxl.load_workbook(io.BytesIO(chat.download(file)))
        series = {row[0]: Decimal(str(row[1])) for row in book["汇总"].values if row[0] in shop.days}
        assert series == sums[name]
        assert {row[2] for row in book["明细"].values} == {"渠道", name}

    written = [path for path in office.root.rglob("*") if path.is_file()]
    assert [path for path in written if PASSWORD.encode() in path.read_bytes()] == []
