"""The guarded client, pages, feeds and the text skills, against servers on loopback."""

import asyncio
import gzip
import json
import ssl
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from engine.plan import Step
from skills.builtin import text
from skills.builtin.web import fetching
from skills.builtin.web import skills as web
from skills.builtin.web.addresses import is_public, may_reach
from skills.builtin.web.fetching import fetch
from skills.errors import PAGE_TIMEOUT, Failure, NotDone
from skills.llm import masked
from skills.workspace import Workspace
from tests.emulators.llm import KEY, MODEL, ScriptedLlm, stall
from tests.engine.desk import Desk as RunDesk
from tests.harness import environment
from tests.skills.desk import Desk, days

RSS = """<?xml version="1.0" encoding="gb2312"?><rss version="2.0"><channel><title>讯</title>
<item><title>深夜</title><link>/a</link><pubDate>Tue, 31 Mar 2026 17:00:00 GMT</pubDate>
<description>&lt;p&gt;涨价了。&lt;/p&gt;</description></item>
<item><title>旧闻</title><link>/b</link><pubDate>2026-03-31 23:00:00</pubDate></item></channel></rss>"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.headers.get("X-Key"))
        status, headers, body = self.server.pages.get(self.path, (404, {}, b""))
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

    def start(tls=None, **pages):
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.pages, server.seen = {f"/{path}": page for path, page in pages.items()}, []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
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


def test_a_certificate_is_checked(serve, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    server = serve(tls, a=(200, {}, b"ok"))
    with pytest.raises(NotDone, match="证书"):
        fetch(f"{server.url}/a", named=[server.url])
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    script = f"from {fetching.__name__} import fetch; print(fetch('{server.url}/a', named=['{server.url}']).body)"
    trusting = environment(SSL_CERT_FILE=str(tmp_path / "ca.pem"))
    assert subprocess.check_output([sys.executable, "-c", script], env=trusting, text=True).strip() == "b'ok'"


def test_a_proxy_is_used_and_the_rule_still_holds(serve, monkeypatch):
    proxy, site, other = serve(), serve(), serve()
    proxy.pages = {f"{site.url}/a": (200, {}, b"ok"), f"{site.url}/out": (302, {"Location": other.url}, b"")}
    monkeypatch.setattr(fetching, "proxy_for", lambda _: proxy.url)  # Loopback would never be given one.
    assert fetch(f"{site.url}/a", named=[site.url]).body == b"ok"
    with pytest.raises(Failure, match="内网"):
        fetch(f"{site.url}/out", named=[site.url])
    assert (len(proxy.seen), site.seen, other.seen) == (2, [], [])


def html(source):
    return 200, {"Content-Type": "text/html"}, source.encode("gbk")


@pytest.mark.parametrize(
    ("names", "addresses"),
    [(["p1", "p2", "p3"], {"url": "/p{page}"}), (["p", "p_1", "p_2"], {"url": "/p", "second": "/p_1"})],
)
def test_a_numbered_list_with_dates_as_sites_write_them(serve, tmp_path, names, addresses):
    row = '<li><a href="/x" title="{0}的全称">{0}</a><p>办法自2025年3月1日起施行。</p><i>{1}</i></li>'.format
    pages = [
        row("置顶", "2025年1月2日") + row("甲", "半小时前") + row("乙…", "3天前"),
        row("2020年5月1日的丙", "[04-10]") + row("丁", "两周前") + row("04-09简报", "04-09"),
        '<li><a href="/x">戊<i>2026年3月20日</i></a></li>' + row("己", "2个月前"),
    ]
    server, desk = serve(**dict(zip(names, map(html, pages), strict=True))), Desk(tmp_path)
    feed = {key: server.url + path for key, path in addresses.items()}
    desk.workspace = Workspace(feeds={"讯": feed | {"item": "li"}})
    found = desk.run(web.feed, "讯", days("2026-03-17", "2026-04-15")).items
    assert {each["title"]: each["date"][5:] for each in found} == {
        "甲": "04-15",
        "乙…的全称": "04-12",
        "2020年5月1日的丙": "04-10",
        "04-09简报": "04-09",
        "丁": "04-01",
        "戊": "03-20",
    }


def test_an_article_without_its_buttons_a_shell_and_a_slow_page(serve, tmp_path):
    article = (
        '<a>原创</a><div id="js_content" style="visibility: hidden"><section>涨价了。</section></div><p>扫一扫</p>'
    )
    server = serve(wx=html(article), shell=html("<div>加载中...</div><script></script>"), drip=(200, {}, b""))
    desk = Desk(tmp_path)
    desk.workspace = Workspace(feeds={"讯": {"url": server.url}})
    assert desk.run(web.read, f"{server.url}/wx").text == "涨价了。"
    for path, timeout, code in (("shell", None, "no_text"), ("drip", 0.2, PAGE_TIMEOUT)):
        with pytest.raises(Failure) as caught:
            desk.run(web.read, f"{server.url}/{path}", timeout=timeout)
        assert (caught.value.diagnosis.code, path in caught.value.diagnosis.hint) == (code, True)


async def test_labels_without_an_llm(tmp_path):
    ctx, keywords = Desk(tmp_path).context(sections={"llm": None}), {"投诉": ["退款", "太差"], "咨询": ["请问"]}
    found = [await text.judge(ctx, "哪一类", said, keywords=keywords) for said in ("太差了，退款", "天气不错")]
    assert [each.text.partition("。")[0] for each in found] == ["投诉（把握 90%）", "判断不了"]


@pytest.mark.parametrize(("said", "state"), [("太差了，退款", "executing"), ("天气不错", "pending")])
async def test_a_judge_that_cannot_tell_holds_the_effect_that_rests_on_it(tmp_path, said, state):
    params = {"question": "哪一类", "text": said, "keywords": {"投诉": ["退款", "太差"], "咨询": ["请问"]}}
    run = RunDesk(
        Step(id="j", skill="text.judge", params=params),
        Step(id="p", skill="pay", after=["j"], expressions={"to": "[steps.j.verdict]"}),
        settings={"specs": [text.judge.spec]},
    )
    judgement = await text.judge(Desk(tmp_path).context(sections={"llm": None}), **params)
    run.finish("j", judgement.model_dump(mode="json"))
    assert run.run.by_id["p"].state == state
    assert [hold.lines for hold in run.run.open_holds] == [[judgement.text]] * (state == "pending")


def test_an_llm_that_hangs_is_waited_for_once_and_sees_no_phone_number(tmp_path):
    with ScriptedLlm() as llm:
        settings = {"base_url": llm.url, "api_key": KEY, "model": MODEL, "text_timeout": 0.2}
        llm.will(stall)
        with pytest.raises(Failure, match="秒没有答复") as caught:
            asyncio.run(text.write(Desk(tmp_path).context(sections={"llm": settings}), "通知"))
    assert not caught.value.diagnosis.passing
    assert masked({"电话": 13812345678, "金额": 1200}) == {"电话": "138****5678", "金额": 1200}
