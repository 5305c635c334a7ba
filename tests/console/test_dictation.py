"""The chat page's microphone, in a real browser, with a scripted transcription endpoint."""

import re

from playwright.sync_api import expect

from skills.builtin.speech.audio import as_wav
from tests.console.chat_page import from_bot, link, pick, press, say
from tests.voice.sounds import silence, speech

SENTENCE = "把昨天的战绩数据整理成报表"
REPORT = re.compile(r"战绩.*\.xlsx")


def test_one_person_speaks_and_another_carries_on_from_the_result(visit, office, microphone):
    microphone.write_bytes(as_wav(speech()))  # It goes round and round, without a pause.
    office.transcriber.script = lambda _: "你好"
    page, sockets = visit(link(office)), []
    page.on("websocket", lambda socket: sockets.append(socket.url))
    pick(page, "孙七")
    pick(page, "和照办单聊")
    for sign, ending in (("正在听…", "取消"), ("你好", "说完了")):
        press(page, "语音输入")
        page.locator("#dictation").get_by_text(sign).wait_for()
        press(page.locator("#dictation"), ending)
        expect(page.locator("#dictation")).to_be_hidden()
    expect(page.locator(".mine .text")).to_have_text(["你好"])

    office.transcriber.script = lambda _: SENTENCE
    microphone.write_bytes(as_wav(speech()[:32_000] + silence(60)))
    pick(page, "口述群")
    press(page, "语音输入")
    report = from_bot(page, REPORT)
    expect(page.locator(".mine .text")).to_have_text([SENTENCE])
    expect(page.get_by_text(f"我听到的是：{SENTENCE}")).to_be_visible()
    assert len(sockets) == 3
    assert not any(office.token in url for url in sockets)

    pick(page, "赵六")
    press(report, "引用")
    expect(page.get_by_text("引用：")).to_be_visible()
    say(page, "发到运营群")
    expect(page.get_by_text("引用：")).to_be_hidden()
    pick(page, "运营群")
    from_bot(page, REPORT)

    with page.expect_popup() as opened:
        page.get_by_role("link", name="控制台").first.click()
    console = opened.value
    console.get_by_role("link", name="任务", exact=True).click()
    console.get_by_role("link", name=SENTENCE).first.click()
    expect(console.get_by_role("listitem").filter(has_text="语音识别")).to_contain_text(SENTENCE)
