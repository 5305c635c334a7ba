"""The other systems that benchmarks/systems.py works with, in a process of their own: an API, a news site, a shop."""

import json
import runpy
import sys
import threading
import time
from contextlib import contextmanager
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from random import Random
from subprocess import PIPE, Popen

ARTICLES, PER_PAGE = 200, 20
PASSWORD = "only-for-timing"
ORDER_DAY = date.today() - timedelta(days=3)
_SHOP = Path(__file__).parents[1] / "examples/back-office/shop.py"
_CLAUSES = (
    "分拨中心新添了自动分拣线",
    "冷链的单量比去年多了两成",
    "乡镇网点开始代收农产品",
    "夜间航班缩短了时效",
    "包装箱的回收率还不高",
)
_MENU = "<nav>" + "".join(f'<a href="/topic/{number}">栏目{number}</a>' for number in range(60)) + "</nav>"


def last_words(number):
    return f"以上是第{number}篇报道的全部内容。"


def _article(number):
    dice = Random(number)
    paragraphs = ["，".join(dice.choices(_CLAUSES, k=8)) + "。" for _ in range(20)]
    text = "".join(f"<p>{each}</p>" for each in [*paragraphs, last_words(number)])
    return f"<title>报道{number}</title>{_MENU}<article><h1>报道{number}</h1>{text}</article><footer>版权所有</footer>"


def _listing(page):
    items = "".join(
        f'<li class="story"><a href="/article/{number}">报道{number}</a> <span>{ORDER_DAY}</span></li>'
        for number in range(ARTICLES)[(page - 1) * PER_PAGE :][:PER_PAGE]
    )
    more = f'<a rel="next" href="/list/{page + 1}">下一页</a>' if page * PER_PAGE < ARTICLES else ""
    return f"<title>物流新闻</title>{_MENU}<ul>{items}</ul>{more}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        _, what, number = self.path.split("/")
        if what in ("article", "list"):
            page = (_article if what == "article" else _listing)(int(number))
            kind, body = "text/html; charset=utf-8", f"<html>{page}</html>".encode()
        else:
            time.sleep(0.02 if what == "slow" else 0)
            kind, body = "application/json", json.dumps({"double": 2 * int(number)}).encode()
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def orders(count):
    return [[f"D{n:07}", f"{ORDER_DAY} 10:00:00", "天猫", "食品", "已付款", f"{n % 900}.50"] for n in range(count)]


@contextmanager
def outside(*order_counts):
    """Gives the address of the API and the news, and that of a shop for each number of orders."""
    with Popen([sys.executable, "-m", __name__, *map(str, order_counts)], stdin=PIPE, stdout=PIPE) as process:
        yield json.loads(process.stdout.readline())


def main():
    BaseHTTPRequestHandler.log_message = lambda *_: None
    shop = runpy.run_path(str(_SHOP))["Shop"]
    servers = [
        ThreadingHTTPServer(("127.0.0.1", 0), _Handler),
        *(shop(0, PASSWORD, orders(int(n))) for n in sys.argv[1:]),
    ]
    for server in servers:
        threading.Thread(target=server.serve_forever, daemon=True).start()
    print(json.dumps([f"http://127.0.0.1:{server.server_port}" for server in servers]), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
