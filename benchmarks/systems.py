"""Work on other systems, beside the plain script that one would write for it.

    python -m benchmarks.systems [--only WORD]

Zhaoban's time runs from posting the plan to the API until its outputs are back, with two nodes: the first request on
its own, then the median of three more. A peer runs in this process, with its libraries imported and its connection,
session or browser already open. The other systems are on loopback, and both sides must give the expected result.
"""

import argparse
import csv
import json
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urljoin

import lxml.html
import requests
import trafilatura
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from benchmarks.browser import a_browser
from benchmarks.common import a_site, check, heading, median, outputs, row, seconds
from benchmarks.outside import ARTICLES, ORDER_DAY, PASSWORD, last_words, outside
from tests.harness import step, until

ORDERS = (200, 100_000)
ROUNDS = 3
MCP_SERVER = [sys.executable, "-P", str(Path(__file__).parents[1] / "tests/declared/stock_server.py")]
SCRIPT = [sys.executable, "-P", "-c", "print(21 * 2)"]
SETTINGS = f"""
[endpoints."api.double"]
description = "翻倍"
params.how = "快慢"
params.number.type = "integer"
url = "${{OUTSIDE}}/{{how}}/{{number}}"
output = "{{reply.double}}"

[scripts."local.answer"]
description = "算一下"
command = {json.dumps(SCRIPT)}
effect = "none"
risk = "low"

[mcp.stock]
command = {json.dumps(MCP_SERVER)}
effect = "none"
risk = "low"
"""
FEED = """
[feeds."新闻"]
url = "{url}/list/1"
item = "li.story"
"""
SHOP = """
[browser.sites."{name}"]
url = "{url}"
username = "robot"
password = "${{SHOP_PASSWORD}}"
pages."订单" = {{ url = "/orders", start = "开始日期", end = "结束日期", date = "下单时间", measures = ["金额"] }}
"""


def repeated(site, count, skill, expressions, **params):
    """A plain step for one item, and a `for_each` for more."""
    if count == 1:
        once = {name: each.replace("item", "0") for name, each in expressions.items()}
        return [outputs(site, step("a", skill, **params) | {"expressions": once})["a"]]
    each = step("a", skill, **params) | {"for_each": "numbers", "expressions": expressions}
    return outputs(site, each, variables={"numbers": [*range(count)]})["a"]


def endpoints(site, url):
    session = requests.Session()

    def plain(how, count):
        return [session.get(f"{url}/{how}/{number}").json()["double"] for number in range(count)]

    for how, count in (("quick", 1), ("quick", 200), ("quick", 1000), ("slow", 200)):
        title = f"An endpoint{' that takes 20 ms' * (how == 'slow')}, {count:,} ×"
        ours = partial(repeated, site, count, "api.double", {"number": "item"}, how=how)
        yield title, [*range(0, 2 * count, 2)], ours, "requests", partial(plain, how, count)


def script(site):
    def ours():
        return int(outputs(site, step("a", "local.answer"))["a"])

    yield "A script", 42, ours, "subprocess", lambda: int(subprocess.check_output(SCRIPT))


@contextmanager
def mcp_session():
    server = StdioServerParameters(command=MCP_SERVER[0], args=MCP_SERVER[1:])
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield lambda item: portal.call(client.call_tool, "getStock", {"item": item}).content[0].text


def mcp(site):
    until(lambda: "stock.get_stock" in [each["name"] for each in site.get("/api/skills")["skills"]], 60)
    with mcp_session() as call:
        for count in (1, 200):
            ours = partial(repeated, site, count, "stock.get_stock", {"item": "string(item)"})
            expected = [f"东仓还有 12 件{number}" for number in range(count)]
            yield f"An MCP tool, {count} ×", expected, ours, "The SDK", lambda n=count: [call(str(i)) for i in range(n)]


def pages(site, url):
    session = requests.Session()

    def read(address):
        return trafilatura.bare_extraction(session.get(address).text, with_metadata=True).text.splitlines()[-1]

    def read_all():
        links, following = [], ["/list/1"]
        while following:
            tree = lxml.html.fromstring(session.get(urljoin(url, following[0])).text)
            links += tree.xpath("//li[@class='story']/a/@href")
            following = tree.xpath("//a[@rel='next']/@href")
        return sorted(read(urljoin(url, link)) for link in links)

    def ours():
        return outputs(site, step("a", "web.read", url=f"{url}/article/7"))["a"]["text"].splitlines()[-1]

    def all_ours():
        each = step("b", "web.read", "a") | {"for_each": "steps.a.items", "expressions": {"url": "item.url"}}
        found = outputs(site, step("a", "web.feed", feed="新闻", period="最近30天"), each)["b"]
        return sorted(page["text"].splitlines()[-1] for page in found)

    peer = "requests and trafilatura"
    yield "A page", last_words(7), ours, peer, partial(read, f"{url}/article/7")
    yield (
        f"A paged list and its {ARTICLES} articles",
        sorted(map(last_words, range(ARTICLES))),
        all_ours,
        peer,
        read_all,
    )


def exports(site, shops):
    def plain(context, url):
        with context.new_page() as page:
            page.goto(f"{url}/orders")
            if page.get_by_label("密码").count():
                page.get_by_label("账号").fill("robot")
                page.get_by_label("密码").fill(PASSWORD)
                page.get_by_role("button", name="登录").click()
            for label in ("开始日期", "结束日期"):
                page.get_by_label(label).fill(str(ORDER_DAY))
            with page.expect_navigation():
                page.get_by_role("button", name="查询").click()
            with page.expect_download() as started:
                page.get_by_role("link", name="导出").click()
            with started.value.path().open(encoding="gbk", newline="") as file:
                return len(list(csv.DictReader(file)))

    def from_nothing(url):
        with a_browser() as browser:
            return plain(browser.new_context(), url)

    def ours(count):
        export = step("a", "browser.export", site=f"店{count}", period=f"{ORDER_DAY:%Y年%m月%d日}") | {
            "node": "local-1"
        }
        return outputs(site, export)["a"]["rows"]

    # Only its first request starts a browser, so the peer has a row for each.
    few, url = ORDERS[0], shops[0]
    title, peer = f"A log-in and an export of {few} rows", "Playwright, starting its browser"
    yield title, few, partial(ours, few), peer, partial(from_nothing, url)
    with a_browser() as browser:
        for count, url in zip(ORDERS, shops, strict=True):
            peer = partial(plain, browser.new_context(), url)
            yield f"An export of {count:,} rows", count, partial(ours, count), "Playwright", peer


def checked(work, expected):
    return lambda: check((result := work()) == expected, result)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="endpoints, script, mcp, pages or exports")
    only = parser.parse_args().only
    with ExitStack() as stack:
        url, *shops = stack.enter_context(outside(*ORDERS))
        site = stack.enter_context(a_site(OUTSIDE=url, SHOP_PASSWORD=PASSWORD))
        site.write("zhaoban.toml", SETTINGS + FEED.format(url=url))
        for count, shop in zip(ORDERS, shops, strict=True):
            site.write("zhaoban.toml", SHOP.format(name=f"店{count}", url=shop), "a")
        site.start("up", "--workers", 2)
        heading("", "Zhaoban, first", "Zhaoban", "Peer", "Its time", "Zhaoban / peer")
        for cases in (mcp(site), endpoints(site, url), script(site), pages(site, url), exports(site, shops)):
            stack.enter_context(closing(cases))  # A peer's open session would hold the process after a failure.
            for title, expected, ours, peer, theirs in cases if only in cases.__name__ else ():
                first, later = seconds(checked(ours, expected)), median(checked(ours, expected), ROUNDS)
                its = median(checked(theirs, expected), ROUNDS)
                row(title, first, later, peer, its, f"{later / its:.2f}")


if __name__ == "__main__":
    main()
