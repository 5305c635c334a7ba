import json
import sqlite3
import threading
from contextlib import closing
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from skills.builtin import data
from skills.builtin.tables import limits
from skills.errors import Failure
from tests.skills.desk import days

MARCH = days("2026-03-01", "2026-03-31")


def database(desk, rows):
    with closing(sqlite3.connect(desk.folder / "shop.db")) as connection, connection:
        connection.execute("create table 销售 (日期, 渠道, 金额)")
        connection.executemany("insert into 销售 values (?, ?, ?)", rows)
    return "sqlite:///shop.db"


@pytest.mark.parametrize(
    ("old", "first", "last"),
    [
        ("2020-01-01", "2026-03-01", "2026-03-31 23:59:59"),
        ("2020-01-01", "2026/3/1", "2026-03-31"),
        (20200101, 20260301, 20260331),
    ],
)
def test_only_rows_around_the_period_leave_the_database(desk, monkeypatch, old, first, last):
    source = database(desk, [*[(old, "门店", 9)] * 50, (first, "天猫", 0.1), (last, "x' or '1'='1", 0.2)])
    monkeypatch.setattr(limits, "ROWS", 10)
    table = desk.fetch(period=MARCH, source=source, table="销售")
    assert desk.total(table) == Decimal("0.3")
    assert "门店" in table.values["渠道"]
    assert table.available == days("2020-01-01", "2026-03-31")
    assert desk.run(data.fetch, "销售", MARCH, {"渠道": ["x' or '1'='1"]}).rows == 1
    with pytest.raises(Failure, match="现有的数据是 2020-01-01 至 2026-03-31"):
        desk.run(data.fetch, "销售", days("2023-01-01"))


def test_a_query_can_only_read(desk):
    source = database(desk, [("2026-03-01", "a:b", 1)])
    with pytest.raises(Failure, match="查询出错"):
        desk.fetch(source=source, query="delete from 销售 returning *")
    assert desk.fetch(source=source, query="select * from 销售 where 渠道 like '%:b' -- all\n;").rows == 1


def test_a_database_that_is_not_there(desk):
    with pytest.raises(Failure, match=r"找不到数据文件 gone\.db"):
        desk.fetch(source="sqlite:///gone.db", table="t")
    with pytest.raises(Failure, match="缺少驱动"):
        desk.fetch(source="nosuch://127.0.0.1/x", table="t")


ROWS = [{"日期": f"2026-03-{day:02}", "店": {"渠道": "天猫"}, "金额": 0.1, "单号": 10**17 + day} for day in range(1, 8)]
ROWS.append(ROWS[0] | {"日期": "2025-03-02"})


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        rows = [row for row in ROWS if query.get("from", "") <= row["日期"] <= query.get("to", "9")]
        start = int(query.get("skip", 3 * (int(query.get("page", 1)) - 1)))
        more = start + 3 < len(rows)
        answer = {"list": rows[start : start + 3], "total": len(rows), "cursor": more and start + 3}
        answer |= {"link": more and f"/orders?skip={start + 3}", "away": "http://127.0.0.1:1/orders"}
        self.send_response(200 if self.headers["Authorization"] == "Bearer sesame" else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"data": answer}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def shop(desk, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "sesame")
    with HTTPServer(("127.0.0.1", 0), Shop) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        usual = {"rows": "data.list", "headers": {"Authorization": "Bearer ${SHOP_TOKEN}"}}
        source = f"http://127.0.0.1:{server.server_port}/orders"
        yield lambda **api: desk.fetch(period=MARCH, source=source, dimensions=["店.渠道"], api=usual | api)
        server.shutdown()


@pytest.mark.parametrize(
    "api",
    [
        {"page": "page"},
        {"page": "page", "total": "data.total", "start": "from", "end": "to"},
        {"page": "page", "start": "ignored"},
        {"offset": "skip"},
        {"next": "data.link"},
        {"next": "data.cursor", "cursor": "skip"},
    ],
    ids=str,
)
def test_every_page_is_read_once(desk, shop, api):
    table = shop(**api)
    assert desk.total(table) == Decimal("0.7")
    assert desk.frame(table)["单号"][0] == "100000000000000001"
    assert "去年同期 0.10" in desk.run(data.summarize, table, compare="year").text


@pytest.mark.parametrize(
    ("api", "said"),
    [
        ({}, "只取到 3 行"),
        ({"page": "p"}, "同一页"),
        ({"next": "data.away"}, "别的地址"),
        ({"rows": "items"}, "找不到数据行"),
        ({"headers": {}}, "错误 401"),
    ],
)
def test_a_part_of_the_pages_is_no_result(shop, api, said):
    with pytest.raises(Failure, match=said):
        shop(**api)
