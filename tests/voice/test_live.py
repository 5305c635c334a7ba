"""Where a sentence begins and ends in a stream, and which sentences are meant for an employee."""

import pytest

from bot.voice.wake import Waking
from skills.builtin.speech.audio import BYTES_PER_SECOND
from skills.builtin.speech.utterances import FRAME_BYTES, Utterances
from tests.voice.sounds import noise, silence, speech
from zhaoban.listen import commands

NAMES = ["报表机器人", "小报", "Max", "邮"]
VOICED, QUIET = b"\1" * FRAME_BYTES, bytes(FRAME_BYTES)  # 32 ms each


def by_first_byte():
    return Utterances(lambda frame: frame[0])


def test_300_ms_of_speech_start_a_sentence_and_800_ms_of_silence_end_it():
    stream = by_first_byte()
    assert not stream.feed(QUIET * 100 + VOICED * 9)
    assert not stream.has_started
    assert not stream.feed(VOICED + QUIET * 24 + VOICED + QUIET * 24)
    assert stream.has_started
    (ended,) = stream.feed(QUIET)
    assert ended.pcm == QUIET * 16 + VOICED * 10 + QUIET * 24 + VOICED + QUIET * 25
    assert not stream.has_started


def test_coughs_do_not_add_up_to_a_sentence():
    stream = by_first_byte()
    assert not stream.feed((VOICED * 9 + QUIET * 25) * 20) + stream.finish()


def test_endless_talk_is_marked_and_not_kept():
    stream = by_first_byte()
    endless, short = stream.feed(VOICED * 6000 + QUIET * 25 + VOICED * 10 + QUIET * 25)
    assert (endless.is_too_long, len(endless.pcm), short.is_too_long) == (True, 60 * BYTES_PER_SECOND, False)


@pytest.mark.parametrize(
    ("heard", "command"),
    [
        ("报表机器人，把库存做成报表。", "把库存做成报表。"),
        ("包表 机器仁把库存做成报表", "把库存做成报表"),
        ("你好，小宝小宝，看看进度", "看看进度"),
        ("Hey, MAX! 帮助", "帮助"),
        ("小报，你好。", ""),
        ("我昨天让报表机器人把工资发给财务", None),
        ("报表发给财务", None),
        ("邮件发给财务", None),
        ("", None),
    ],
)
def test_a_command_begins_with_a_name(heard, command):
    assert Waking(NAMES).command_in(heard, 0, 2) == command


def test_a_name_alone_opens_for_one_sentence_and_a_few_seconds():
    waking = Waking(NAMES)
    heard = [("小报", 0, 1), ("帮助", 8, 20), ("算了", 20, 21), ("小报", 30, 31), ("帮助", 40, 41)]
    assert [waking.command_in(*each) for each in heard] == ["", "帮助", None, "", None]


def test_a_room_gives_only_its_commands(capsys):
    sentence = speech()[:BYTES_PER_SECOND] + silence(1)
    room = noise(1) + silence(1) + sentence * 3 + speech()[:BYTES_PER_SECOND]
    texts = iter(["工资发了吗", "小报", "帮助", "小报，看看进度"])
    chunks = (room[at : at + 777] for at in range(0, len(room), 777))
    assert list(commands(chunks, lambda _: next(texts), NAMES)) == ["帮助", "看看进度"]
    assert capsys.readouterr().out == "我在，请说。\n"
