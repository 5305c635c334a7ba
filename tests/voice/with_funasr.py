"""`make test-voice`: speech through real FunASR and real processes. Each test prints what was heard."""

import io
import os
import re
from datetime import date
from pathlib import Path

import openpyxl
import pytest

from skills.builtin.speech.audio import as_wav, decode
from tests.harness import Mailbox, Site, until
from tests.voice.models import model_folder
from tests.voice.sounds import CLIP, encoded, noise, send_memo, silence, speech
from tests.voice.speaker import say
from tests.voice.transcriber import Transcriber
from zhaoban.sample import write_sample

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    """Its endpoint is down, so that all is heard by the fallback."""
    site = Site(tmp_path_factory.mktemp("voice"))
    site.mailbox, model = Mailbox(), model_folder(site.root)
    print(f"\nmodel: {model}")
    write_sample(site.folder, date.today(), site.mailbox.port)
    with Transcriber() as endpoint:
        endpoint.script = lambda _: (503, "{}")
        site.write("zhaoban.toml", f"{endpoint.section}local_model = '{model}'\n", "a")
        site.mailbox.start()
        try:
            site.start("up", "--workers", "1")
            yield site
        finally:
            site.close()
            site.mailbox.stop()


def heard_in(site, memo):
    chat = site.chat("@wang")
    before = len(chat.replies())
    send_memo(site, memo)
    answer = until(lambda: chat.replies()[before:], 300)[0]["text"]
    print(f"\n{answer}")
    return chat, answer


def assert_report_is_mailed(site, memo):
    site.mailbox.mails.clear()
    chat, answer = heard_in(site, memo)
    assert "我听到的是" in answer
    reply = chat.reply()
    if "对" in [button["label"] for button in reply["buttons"]]:
        assert not site.mailbox.mails
        print("answered: 对")
        chat.click("wang", reply, "对")
    ((recipients, mail),) = until(lambda: site.mailbox.mails, what=chat.replies)
    workbook = next(part for part in mail.iter_attachments() if part.get_filename().endswith(".xlsx"))
    print(f"mailed to {recipients[0]}: {workbook.get_filename()}")
    assert recipients == ["caiwu@example.com"]
    assert "销售" in workbook.get_filename()
    assert openpyxl.load_workbook(io.BytesIO(workbook.get_content()))["明细"].max_row > 10
    until(lambda: "邮件已发给" in chat.replies()[-1]["text"], what=chat.replies)


def test_a_spoken_command_ends_in_a_mailed_report(office, tmp_path):
    """TEST_SPEECH may name a recording that asks for a report on 销售 to be sent to 财务."""
    path = os.environ.get("TEST_SPEECH") or say("把昨天的销售数据做成报表，发给财务。", tmp_path / "said.wav")
    assert_report_is_mailed(office, Path(path).read_bytes())


def test_so_does_an_amr_memo(office):
    assert_report_is_mailed(office, CLIP.read_bytes())


def test_noise_gives_no_words(office):
    assert "没有听到" in heard_in(office, as_wav(noise(3)))[1]


def test_a_long_memo_is_heard_to_its_end(office, tmp_path):
    end = decode(say("最后请检查一下仓库。", tmp_path / "end.wav"))
    memo = encoded(silence(25) + speech() + silence(40) + end, "ogg", "libopus", 48_000)
    assert re.search("销售数据.*财务.*检查", heard_in(office, memo)[1])


def test_a_listener_sends_what_follows_its_wake_word_and_nothing_else(office, tmp_path):
    sentences = ["把上周的订单数据做成报表。", "报表机器人，把上周的销售数据做成报表。"]
    room = tmp_path / "room.pcm"
    room.write_bytes(b"".join(decode(say(each, tmp_path / "said.wav")) + silence(1.5) for each in sentences))
    token = office.post("/api/listeners/local-1", {"contact": "赵晓东", "group": "运营群"})["token"]
    chat, options = office.chat(), ["--workspace", office.folder, "--coordinator", office.url, "--pcm", room]
    listener = office.spawn("listen", *options, log="listener", ZHAOBAN_TOKEN=token)
    assert listener.popen.wait(300) == 0, listener.log.read_text()
    (sent,) = re.findall("已发出：.*", listener.log.read_text())
    print(f"\n{sent}")
    assert "销售" in chat.reply(has_file=True)["files"][0]["name"]
