"""One-time links, cookies and the guard."""

import re
from types import SimpleNamespace

import pytest
import urllib3

from bot.console import sessions
from engine.access import Access
from engine.plan import Origin
from skills.workspace import Workspace
from tests.console.visitor import Visitor, ask_for_link, enter, link_to
from tests.harness import step, until


def everything_written(site):
    files = [*site.root.glob("*.log"), *(site.folder / "state").glob("zhaoban.db*")]
    return b"".join(path.read_bytes() for path in files)


def answer_on(platform, person, text, words=""):
    seen = len(platform.messages(person))
    platform.say(None, person, text)
    return until(lambda: [each for each in platform.messages(person)[seen:] if words in each.text])[0]


def link_in(message):
    return re.search(r"http://\S+", message.text)[0]


@pytest.mark.parametrize("words", ["登录", "控制台", "登录控制台", " 登录。"])
def test_a_link_asked_for_in_a_group_goes_only_to_its_asker(office, words):
    own = office.chat("@wang")
    assert office.chat().ask("wang", words)["text"] == "登录链接已经单独发给王芳了。"
    link = link_to(own)
    assert link.startswith(f"{office.url}/console#login=")
    assert Visitor(office, enter(office, link)).me["person"] == "王芳"


def test_someone_in_a_group_who_is_no_contact_gets_no_link(office):
    assert "只有通讯录里的人" in office.chat().ask("passer", "登录")["text"]


def test_a_link_outlasts_a_preview_works_once_and_is_stored_nowhere(office):
    link = ask_for_link(office, "wang")
    place = [each["link"] for each in office.chat("@wang").replies()].index(link)
    assert urllib3.request("GET", link).status == 200
    entered = enter(office, link)
    assert (entered.status, enter(office, link).status) == (200, 401)
    assert "链接已失效" in office.chat("@wang").replies()[place]["text"]
    cookie = entered.headers["Set-Cookie"]
    assert re.search("HttpOnly.*SameSite=Strict", cookie)
    assert "Secure" not in cookie
    written = everything_written(office)
    assert "一次性链接".encode() in written
    assert link.rpartition("=")[2].encode() not in written
    assert re.match(r"\w+=([\w-]+)", cookie)[1].encode() not in written


def test_behind_tls_the_cookie_is_secure(office):
    assert (
        "Secure" in enter(office, ask_for_link(office, "wang"), **{"X-Forwarded-Proto": "https"}).headers["Set-Cookie"]
    )


def test_a_link_that_is_pasted_into_a_chat_is_void(office):
    link = ask_for_link(office, "wang")
    assert "作废" in office.chat().ask("wang", f"这个打不开 {link}")["text"]
    assert enter(office, link).status == 401


@pytest.mark.parametrize("name", ["dingtalk", "wecom"])
def test_a_platform_gets_a_link_that_can_be_tapped(office, name):
    message = answer_on(office.platforms[name], "zhao", "登录", "#login=")
    link = link_in(message)
    assert "link_open" in message.markup
    assert Visitor(office, enter(office, link)).me["person"] == "赵六"
    assert link.rpartition("=")[2].encode() not in everything_written(office)


def test_a_change_needs_the_sessions_own_csrf_token(office):
    wang, other = Visitor.by_chat(office, "wang"), Visitor.by_chat(office, "wang")
    for token in ("", other.me["csrf"]):
        assert wang.status("DELETE", "/api/session", **{"X-CSRF-Token": token}) == 403
    as_a_form = {"Content-Type": "text/plain"}
    assert enter(office, ask_for_link(office, "wang"), **as_a_form).status == 400
    assert wang.status("DELETE", "/api/session") == 200
    assert (wang.status("GET", "/api/runs"), other.status("GET", "/api/runs")) == (401, 200)


def test_each_route_turns_away_whoever_it_is_not_for(office):
    member, admins = Visitor.by_chat(office, "wang"), [Visitor.by_chat(office, "zhang"), Visitor.by_token(office)]
    checked = set()
    for path, operations in office.get("/api/openapi.json")["paths"].items():
        path = re.sub(r"\{\w+\}", "1", path.replace("{sha256}", "0" * 64))
        for method, operation in operations.items():
            method, who = method.upper(), operation["x-who"]
            barred = {"token": [member, *admins], "admin": [member]}.get(who, [])
            assert {each.status(method, path, {}) for each in barred} <= {403}, (method, path)
            assert who == "anyone" or office.request(method, path, {}, token="wrong").status == 401, (method, path)
            checked.add((method, path, who))
    assert {("GET", "/api/chats/1/messages", "token"), ("POST", "/api/lessons", "admin")} <= checked


def test_only_the_token_names_a_sender(office):
    run = office.run(step("a", "crm.tag", customer="甲", label="VIP"), sender="wang")
    decision = {"choice": "approve", "hold": run["holds"][0]["id"], "sender": "li"}
    for visitor in (Visitor.by_chat(office, "wang"), Visitor.by_chat(office, "zhang"), Visitor.by_token(office)):
        assert visitor.status("POST", f"/api/runs/{run['id']}/decisions", decision) == 403
    assert office.decide(run["id"], "cancel")["state"] == "cancelled"


def test_removing_someone_ends_their_sessions_and_links(office):
    dingtalk = office.platforms["dingtalk"]
    answer_on(dingtalk, "temp", f"配对 {office.post('/api/pairing')['codes']['dingtalk']}")
    used, link = (link_in(answer_on(dingtalk, "temp", "登录", "#login=")) for _ in range(2))
    visitor = Visitor(office, enter(office, used))
    assert visitor.status("GET", "/api/nodes") == 200
    assert Visitor.by_chat(office, "zhang").status("DELETE", f"/api/admissions/{visitor.me['person']}") == 200
    assert (visitor.status("GET", "/api/runs"), enter(office, link).status) == (401, 401)


def test_a_link_and_a_session_expire_and_neither_is_the_other(monkeypatch):
    access = Access(Workspace.model_validate({"contacts": {"王芳": {"accounts": ["web:wang"]}}}))
    book, origin = sessions.Sessions(access, "token"), Origin(person="王芳", account="web:wang")
    tx = SimpleNamespace(now=0, sql=SimpleNamespace(execute=lambda *_: None), after=lambda callback: callback())
    code, (cookie, _) = book.code_of(book.issue_link(tx, origin)), book.start(tx, origin)

    def valid_at(now):
        monkeypatch.setattr(sessions, "time", SimpleNamespace(time=lambda: now))
        assert not book.find(code)
        assert not book.find(cookie, is_link=True)
        return bool(book.find(code, is_link=True)), bool(book.find(cookie))

    assert [valid_at(now) for now in (299, 301, 12 * 3600 + 1)] == [(True, True), (False, True), (False, False)]
