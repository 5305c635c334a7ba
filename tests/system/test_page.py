"""The chat page in a real browser, on a real `zhaoban demo`."""

import base64
import re

import openpyxl
import pytest
from playwright.sync_api import expect

from skills.builtin.speech.audio import as_wav
from tests.browsing import PHONE, PIXEL
from tests.console.chat_page import box, from_bot, link, pick, press, say
from tests.harness import Site
from tests.voice.sounds import speech


@pytest.fixture(scope="module", autouse=True)
def speaker(microphone):
    microphone.write_bytes(as_wav(speech()))


@pytest.fixture(scope="module")
def demo(chromium, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("page"))
    try:
        site.start("demo")
        yield site
    finally:
        site.close()


def download(page, scope):
    with page.expect_download() as started:
        press(scope, "点击下载")
    return started.value


def test_a_newcomer_is_led_through_the_main_job(visit, demo):
    page = visit(link(demo))
    expect(page.get_by_text("你现在是王芳（成员）")).to_be_visible()
    assert "token" not in page.url

    page.locator("#suggestion").get_by_role("button", name="试试").dblclick()
    report = from_bot(page, "邮件已发给：财务")
    saved = download(page, report)
    with saved.path().open("rb") as file:
        assert {"汇总", "明细"} <= set(openpyxl.load_workbook(file).sheetnames)
    mails = page.locator(".mail")
    expect(mails).to_contain_text(["caiwu@example.com"])
    expect(page.locator(".mine")).to_have_count(1)

    say(page, "直接发给李总吧")
    expect(mails).to_contain_text(["li.zong@example.com", "caiwu@example.com"])
    for mail in mails.all():
        mail.locator("summary").click()
        mailed = download(page, mail)
        assert mailed.suggested_filename == saved.suggested_filename
        assert mailed.path().read_bytes() == saved.path().read_bytes()

    press(page.locator("#suggestion"), "试试")
    question = from_bot(page, "哪份数据")
    press(question, "订单")
    expect(question).to_contain_text("已选择：订单")
    expect(question.locator(".bubble").get_by_role("button")).to_have_count(0)
    from_bot(page, re.compile(r"订单.*\.xlsx"))

    press(page.locator("#suggestion"), "试试")
    doubt = from_bot(page, re.compile("你是想.*财务.*吗？"))
    press(doubt, "不是")
    expect(doubt).to_contain_text("已选择：不是")

    press(page.get_by_role("complementary"), "把今天的报表删掉")
    card = from_bot(page, "王芳申请")
    expect(card).to_contain_text(saved.suggested_filename)
    press(card, "批准")
    from_bot(page, re.compile("王芳：.*(自己|权限)"))
    press(card, "切换到李总")
    expect(page.get_by_text("你现在是李总（审批人）")).to_be_visible()
    press(card, "批准")
    expect(from_bot(page, "已把 2 份报表移到回收站")).to_be_in_viewport()
    expect(card.locator(".bubble").get_by_role("button")).to_have_count(0)
    expect(page.get_by_text("照办正在处理")).to_be_hidden()
    expect(mails).to_have_count(2)
    press(report, "点击下载")
    expect(report).to_contain_text("已经删除")


def test_a_restricted_result_is_marked_in_the_direct_chat(visit, demo):
    page = visit(link(demo))
    pick(page, "管理群")
    pick(page, "陈静")
    say(page, "把上个月的工资整理成报表")
    direct = page.get_by_role("button", name="和照办单聊")
    expect(direct).to_contain_text("新消息")
    direct.click()
    from_bot(page, "实发工资")
    pick(page, "王芳")
    expect(page.get_by_text("这里是你和我的单聊")).to_be_visible()
    expect(page.get_by_role("article")).to_have_count(0)


def test_on_a_phone_markup_stays_text_and_nothing_overflows(visit, demo):
    page = visit(link(demo), PHONE)
    press(page, "会话和身份")
    pick(page, "管理群")
    markup = "<img src=x onerror=alert(1)><b>粗</b>\n" + "W" * 900
    say(page, markup)
    text = page.locator(".mine .text").last
    expect(text).to_contain_text("粗")
    assert (text.text_content(), text.locator("*").count()) == (markup, 0)
    press(page, "示例和邮件")
    press(page.get_by_role("complementary"), "把上周的库存数据整理成报表")
    expect(from_bot(page, re.compile(r"库存.*\.xlsx"))).to_be_in_viewport()
    for part in ("html", "main", "#scroller"):
        assert page.locator(part).evaluate("node => node.scrollWidth") == 360
    expect(page.get_by_role("button", name="发送")).to_be_in_viewport(ratio=1)

    # Someone who is reading further up is left there.
    with page.expect_console_message(lambda line: line.text == "scrolled"):
        page.locator("#scroller").evaluate(
            "node => { node.scrollTop = 0; requestAnimationFrame(() => console.log('scrolled')) }"
        )
    demo.chat("leads").say("zhao", "大家好")
    expect(page.get_by_text("大家好")).not_to_be_in_viewport()
    press(page, "有新消息 ↓")
    expect(page.get_by_text("大家好")).to_be_in_viewport()


def test_enter_does_not_send_while_an_input_method_composes(visit, demo):
    page = visit(link(demo))
    pick(page, "赵晓东")
    pick(page, "和照办单聊")
    box(page).focus()
    keyboard = page.context.new_cdp_session(page)
    keyboard.send("Input.imeSetComposition", {"text": "bangzhu", "selectionStart": 7, "selectionEnd": 7})
    keyboard.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13})
    keyboard.send("Input.insertText", {"text": "帮助"})
    page.keyboard.press("Enter")
    expect(page.locator(".mine .text")).to_have_text(["帮助"])


def test_a_file_is_sent_and_a_picture_shows_inline(visit, demo):
    page = visit(link(demo))
    pick(page, "张总")
    pick(page, "和照办单聊")
    picture = base64.b64decode(PIXEL)
    with page.expect_file_chooser() as chooser:
        press(page, "添加文件")
    chooser.value.set_files({"name": "走势 图.png", "mimeType": "image/png", "buffer": picture})
    say(page, "看看这个")
    message = page.locator(".mine", has_text="看看这个")
    expect(message.get_by_alt_text("走势 图.png")).to_have_js_property("naturalWidth", 1)
    assert download(page, message).path().read_bytes() == picture
    expect(page.get_by_role("button", name="移除")).to_be_hidden()


def test_it_asks_for_the_token_and_keeps_it(visit, demo):
    page = visit(demo.url)
    for wrong in ("wrong", "不是令牌"):
        page.get_by_label("管理员令牌").fill(wrong)
        press(page, "进入")
        page.reload()
        expect(page.get_by_text("令牌不对")).to_be_visible()
    page.get_by_label("管理员令牌").fill(demo.token)
    press(page, "进入")
    expect(box(page)).to_be_visible()
    page.reload()
    expect(box(page)).to_be_visible()


def test_a_speaker_is_told_what_the_admin_must_set_up(visit, demo):
    page = visit(link(demo), PHONE)
    press(page, "语音输入")
    expect(page.get_by_text("zhaoban.toml 的 [speech]")).to_be_visible()
    expect(page.locator("#dictation")).to_be_hidden()
