"""A small back office to practise on: a login, a paged list of made-up orders, and an export."""

import csv
import io
import os
import random
import secrets
import sys
from datetime import date, datetime, timedelta
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit
from zoneinfo import ZoneInfo

HEADER = ["订单号", "下单时间", "渠道", "品类", "状态", "金额"]
PAGE_ROWS = 20
# Each channel's orders a day, up to yesterday.
VOLUMES = {
    "天猫": [30, 32, 31, 33, 30, 34, 32],
    "京东": [24, 22, 25, 24, 14, 8, 12],
    "抖音": [38, 41, 39, 40, 26, 16, 9],
}
LOGIN = """<h1>商城后台</h1><p>{}</p><form method="post" action="/login">
<p><label>账号 <input name="user"></label><p><label>密码 <input name="password" type="password"></label>
<p><button>登录</button></form>"""


def made_up_orders(today: date) -> list[list[str]]:
    dice, orders = random.Random(1), []
    for channel, volumes in VOLUMES.items():
        for offset, volume in enumerate(volumes, -len(volumes)):
            day = today + timedelta(days=offset)
            for number in range(volume + 1):
                moment = f"{day} {dice.randrange(24):02}:{dice.randrange(60):02}:00"
                kind, state = dice.choice(["服装", "食品", "家居"]), "已付款" if number else "已关闭"
                orders.append([f"D{len(orders):05}", moment, channel, kind, state, f"{dice.uniform(180, 220):.2f}"])
    return sorted(orders, key=lambda order: order[1], reverse=True)


class Shop(ThreadingHTTPServer):
    def __init__(self, port: int, password: str, orders: list[list[str]]) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.password = password
        self.orders = orders
        self.cookie = f"session={secrets.token_hex()}"


class Handler(BaseHTTPRequestHandler):
    server: Shop

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if (form.get("user"), form.get("password")) == ("robot", self.server.password):
            self.answer(303, {"Location": "/orders", "Set-Cookie": f"{self.server.cookie}; HttpOnly"})
        else:
            self.show(LOGIN.format("账号或密码不对"))

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        start, end = query.get("start", ""), query.get("end", "")
        orders = [order for order in self.server.orders if start <= order[1][:10] <= (end or "9999")]
        if self.server.cookie not in self.headers.get("Cookie", ""):
            self.show(LOGIN.format(""))
        elif address.path == "/export":
            text = io.StringIO()
            csv.writer(text).writerows([HEADER, *orders])
            self.answer(200, {"Content-Disposition": "attachment; filename=orders.csv"}, text.getvalue().encode("gbk"))
        else:
            self.show_orders(orders, {"start": start, "end": end}, int(query.get("page", 0)))

    def show_orders(self, orders: list[list[str]], days: dict[str, str], page: int) -> None:
        rows = "".join(f"<tr><td>{'<td>'.join(order)}" for order in orders[page * PAGE_ROWS :][:PAGE_ROWS])
        more = f'<a href="/orders?{urlencode(days)}&page={page + 1}">下一页</a>'
        self.show(f"""<h1>订单</h1><form action="/orders">
            <label>开始日期 <input type="date" name="start" value="{escape(days["start"])}"></label>
            <label>结束日期 <input type="date" name="end" value="{escape(days["end"])}"></label>
            <button>查询</button> <a href="/export?{urlencode(days)}">导出</a></form>
            <table border="1"><tr><th>{"<th>".join(HEADER)}{rows}</table>
            <p>共 {len(orders)} 条 {more if (page + 1) * PAGE_ROWS < len(orders) else ""}""")

    def show(self, body: str) -> None:
        self.answer(200, {"Content-Type": "text/html; charset=utf-8"}, f"<!doctype html>{body}".encode())

    def answer(self, status: int, headers: dict[str, str], body: bytes = b"") -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    if not os.environ.get("SHOP_PASSWORD"):
        sys.exit("请先设置环境变量 SHOP_PASSWORD。")
    shop = Shop(8801, os.environ["SHOP_PASSWORD"], made_up_orders(datetime.now(ZoneInfo("Asia/Shanghai")).date()))
    print("商城后台在 http://127.0.0.1:8801，账号是 robot。")
    shop.serve_forever()
