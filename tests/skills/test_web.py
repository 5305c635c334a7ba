"""The guarded client, pages, feeds and the text skills, against servers on loopback."""

import asyncio
import gzip
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from skills.builtin import text
from skills.builtin.web import skills as web
from skills.builtin.web.addresses import is_public, may_reach
from skills.builtin.web.fetching import fetch
from skills.errors import Failure, NotDone
from skills.workspace import Workspace
from tests.emulators.llm import KEY, MODEL, ScriptedLlm
from tests.skills.desk import Desk, days

RSS = """<?xml version="1.0" encoding="gb2312"?><rss version="2.0"><channel><title>讯</title>
<item><title>深夜</title><link>/a</link><pubDate>Tue, 31 Mar 2026 17:00:00 GMT</pubDate>
<description>&lt;p&gt;涨价了。&lt;/p&gt;</description></item>
<item><title>旧闻</title><link>/b</link><pubDate>2026-03-31 23:00:00</pubDate></item></channel></rss>"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.headers.get("X-Key"))
        status, headers, body = self.server.pages[self.path]
        with suppress(ConnectionError):
            if status:
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)
            while self.path == "/drip" and not threading.Event().wait(0.02):
                self.wfile.write(b" ")


@pytest.fixture
def serve():
    servers = []

    def start(**pages):
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.pages, server.seen = {f"/{path}": page for path, page in pages.items()}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_the_address_rule():
    inside = ["127.0.0.1", "10.0.0.8", "169.254.0.1", "100.64.0.1", "::1", "::ffff:10.0.0.8", "64:ff9b::a00:8", "x"]
    assert [each for each in [*inside, "8.8.8.8"] if is_public(each)] == ["8.8.8.8"]
    assert [may_reach(f"http://Wiki:{port}/", ["10.0.0.8"], ["wiki:81"]) for port in (81, 82)] == [True, False]


@pytest.mark.parametrize(
    ("path", "page", "code", "hits"),
    [
        ("loop", (302, {"Location": "/loop"}, b""), "too_many_redirects", 11),
        ("bomb", (200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(6_000_000))), "too_large", 1),
        ("drip", (200, {}, b""), "timeout", 1),
        ("drop", (None, {}, b""), "no_answer", 1),
    ],
    ids=["loop", "bomb", "drip", "drop"],
)
def test_a_bad_server_fails_with_the_cause(serve, path, page, code, hits):
    server = serve(**{path: page})
    with pytest.raises(Failure) as caught:
        fetch(f"{server.url}/{path}", named=[server.url], timeout=1 if path == "drip" else 30)
    assert (caught.type, caught.value.diagnosis.code, len(server.seen)) == (Failure, code, hits)


def test_a_redirect_keeps_the_rule_and_drops_credentials(serve):
    other = serve(b=(200, {}, b"ok"))
    first = serve(a=(302, {"Location": f"{other.url}/b"}, b""))
    with pytest.raises(NotDone, match="内网"):
        fetch(f"http://localhost:{other.server_port}/b")
    with pytest.raises(Failure, match="内网"):
        fetch(f"{first.url}/a", named=[first.url])
    assert fetch(f"{first.url}/a", headers={"X-Key": "k"}, named=[first.url, other.url]).body == b"ok"
    assert (first.seen, other.seen) == ([None, "k"], [None])


def test_a_feed_goes_by_local_days_and_a_pdf_is_refused(serve, tmp_path):
    server, desk = serve(rss=(200, {}, RSS.encode("gbk")), pdf=(200, {}, b"%PDF-1.7")), Desk(tmp_path)
    desk.workspace = Workspace(feeds={"讯": {"url": f"{server.url}/rss"}})
    assert desk.run(web.feed, "讯", days("2026-04-01")).items == [
        {"title": "深夜", "url": f"{server.url}/a", "date": "2026-04-01", "summary": "涨价了。"}
    ]
    with pytest.raises(Failure, match="PDF"):
        desk.run(web.read, f"{server.url}/pdf")


async def test_without_an_llm_the_text_skills_say_so(tmp_path):
    ctx = Desk(tmp_path).context(sections={"llm": None})
    found = [await text.judge(ctx, "是投诉吗", said, keywords=["退款"]) for said in ("我要退款", "不用退款了")]
    assert [(each.verdict, each.confidence > 0.5, each.method) for each in found] == [
        (True, True, "keywords"),
        (False, False, "keywords"),
    ]
    digest = await text.summarize(ctx, text="咖啡豆涨价了。天气不错，适合出门去走一走。咖啡豆还会涨价。", length=20)
    assert (digest.summary, "没有配置大模型" in digest.text) == ("咖啡豆涨价了。咖啡豆还会涨价。", True)
    with pytest.raises(Failure, match="要用大模型"):
        await text.write(ctx, "放假通知")


def test_a_long_text_goes_to_the_llm_whole_but_in_pieces(tmp_path):
    long = "".join(f"这是第{number}句。" for number in range(1500))
    with ScriptedLlm() as llm:
        ctx = Desk(tmp_path).context(sections={"llm": {"base_url": llm.url, "api_key": KEY, "model": MODEL}})
        llm.will(*['{"summary": "段"}'] * 3, '{"summary": "全文"}', '{"text": "放假三天"}')
        assert asyncio.run(text.summarize(ctx, text=long)).summary == "全文"
        assert asyncio.run(text.write(ctx, "放假通知")).text == "放假三天"
        sent = [json.loads(each["messages"][1]["content"])["材料"] for each in llm.requests]
    assert "".join(sorted(sent[:3], key=long.index)) == long
