"""Talk while a send is still to go. With no worker, it stays so for as long as a test needs."""

import pytest

from tests.harness import Site, until
from tests.system.test_conversation import TODAY, labels
from zhaoban.sample import write_sample

SEND = "把上周的销售报表发给财务"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("brakes"))
    write_sample(site.folder, TODAY, 1)
    site.start("serve")
    yield site
    site.close()


def hears(chat, sender, text, expected):
    """The first reply with those words, whatever the bot says of the queue meanwhile."""
    seen = len(chat.replies())
    chat.say(sender, text)
    return until(lambda: [each for each in chat.replies()[seen:] if expected in each["text"]], what=chat.replies)[0]


def test_words_that_put_a_send_off_cancel_it_and_it_can_be_brought_back(site):
    chat = site.chat("ops")
    chat.say("wang", SEND)
    hears(chat, "wang", "等我核完再说", "取消了这个任务")
    assert labels(hears(chat, "wang", "还是发吧", "刚才取消过")) == ["对", "不是"]


def test_other_words_are_told_what_goes_on_and_how_to_stop_it(site):
    chat = site.chat("leads")
    chat.say("zhao", SEND)
    assert labels(hears(chat, "zhao", "口径我心里打鼓", "还没有结束")) == ["取消"]
    assert labels(hears(chat, "zhao", "那封晚点再发", "还没有结束")) == ["取消"]
    own = site.chat("@zhao")
    assert "发邮件给财务" in hears(own, "zhao", "群里那个不太妥", "要取消吗")["text"]
    seen = len(chat.replies())
    own.say("zhao", "对")
    until(lambda: any("取消了这个任务" in each["text"] for each in chat.replies()[seen:]), what=chat.replies)
