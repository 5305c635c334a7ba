"""A coordinator without nodes, which these tests may kill and change."""

from datetime import date

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from playwright.sync_api import expect

from skills.builtin.speech.audio import as_wav
from tests.console.chat_page import box, link, press, say
from tests.console.test_openapi import CHECKS
from tests.console.visitor import Visitor
from tests.harness import Site, free_port
from tests.voice.sounds import speech
from zhaoban.sample import write_sample

DEPUTY = '[contacts."周总"]\naccounts = ["web:zhou"]\nrole = "{}"\n'
LEAVER = '[contacts."小吴"]\naccounts = ["web:wu"]\n'


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("alone"))
    write_sample(site.folder, date.today(), free_port())
    site.sample = (site.folder / "zhaoban.toml").read_text("utf-8")
    site.write("zhaoban.toml", DEPUTY.format("admin") + LEAVER, "a")
    try:
        site.start("serve")
        yield site
    finally:
        site.close()


def test_outside_the_demo_the_chat_page_offers_only_what_there_is(visit, alone, microphone):
    microphone.write_bytes(as_wav(speech()))
    page = visit(link(alone))
    press(page.locator("#suggestion"), "试试")
    expect(box(page)).to_have_value(alone.get("/api/directory")["examples"][0])
    expect(page.get_by_text("已发邮件")).to_be_hidden()
    press(page, "语音输入")
    expect(page.get_by_text("没有能识别语音的节点在线")).to_be_visible()

    def forbid(route):
        answer = route.fetch()
        route.fulfill(response=answer, headers=answer.headers | {"Permissions-Policy": "microphone=()"})

    page.route(f"{alone.url}/", forbid)
    page.reload()
    press(page, "语音输入")
    expect(page.get_by_text("浏览器不让这个页面用麦克风")).to_be_visible()


def test_lessons_sessions_and_a_message_whose_answer_was_lost_outlast_a_restart(visit, alone):
    admin, demoted, removed = (Visitor.by_chat(alone, name) for name in ("zhang", "zhou", "wu"))
    admin.post("/api/lessons", {"kind": "example", "said": "老规矩", "means": "进度"})

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page = visit(link(alone))
    page.route("**/messages", lose_the_answer, times=1)
    box(page).fill("帮助")
    press(page, "发送")
    expect(page.get_by_text("发送失败")).to_be_visible()
    alone.coordinator.kill()
    expect(page.get_by_text("正在自动重连")).to_be_visible()
    alone.write("zhaoban.toml", alone.sample + DEPUTY.format("member"))
    alone.start("serve")

    assert [each["said"] for each in admin.get("/api/lessons")["lessons"]] == ["老规矩"]
    assert "还没有交给我任何事" in alone.chat("@zhang").ask("zhang", "老规矩")["text"]
    assert (demoted.status("GET", "/api/lessons"), demoted.get("/api/session")["role"]) == (403, "member")
    assert removed.status("GET", "/api/runs") == 401

    expect(page.get_by_text("正在自动重连")).to_be_hidden()
    expect(box(page)).to_have_value("帮助")
    press(page, "发送")
    expect(box(page)).to_have_value("")
    say(page, "谢谢")
    expect(page.locator(".mine .text")).to_have_text(["帮助", "谢谢"])


def test_made_up_requests_break_nothing(alone):
    """Last, since they change things. Without a node, no plan that they start is carried out."""
    for found in schemathesis.openapi.from_dict(alone.get("/api/openapi.json")).get_all_operations():

        @settings(
            max_examples=3,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(found.ok().as_strategy())
        def check(case):
            (case.query or {}).pop("wait", None)
            case.call_and_validate(alone.url, headers={"Authorization": f"Bearer {alone.token}"}, checks=CHECKS)

        check()
