"""Times a platform's ACK, and the answer to a question, under a steady load across many chats.

    python -m benchmarks.channels [--rate 100] [--chats 200] [--seconds 20]

The emulator runs in this process, on the same machine. Its rate limits are lifted, since the real platforms would not
take this many answers from one bot.
"""

import argparse
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import date

from benchmarks.common import a_site, heading, percentiles, row
from tests.harness import until
from tests.system.platforms import DingTalk, WeCom
from zhaoban.sample import write_sample

SETTLE_SECONDS = 5  # The workers load their libraries after the start.

# Each is answered by a question with buttons, and by nothing else.
SENTENCES = ("把上周的数据整理一下", "把上个月的销售报表发给财物", "帮我导出一下昨天的数据", "本月的订单整理好发给李种")


class Stamped(list):
    """A chat in the emulator, which notes when each message arrives."""

    def __init__(self):
        super().__init__()
        self.times = []

    def append(self, message):
        self.times.append(time.perf_counter())
        super().append(message)


def measure(platform, site, rate, chats, seconds):
    write_sample(site.folder, date.today(), smtp_port=1)
    groups = "".join(f'\n[groups."群{n}"]\nchat = "{platform.name}:cid{n}"\n' for n in range(chats))
    site.write("zhaoban.toml", groups + platform.settings(), "a")
    shown = platform.unleash(defaultdict(Stamped))
    site.start("up", "--workers", 2)
    platform.wait_connected()
    time.sleep(SETTLE_SECONDS)

    def say(number):
        began = time.perf_counter()
        platform.say(f"cid{number % chats}", f"user{number}", SENTENCES[number % len(SENTENCES)])
        return began, time.perf_counter() - began

    start, said = time.perf_counter(), []
    with ThreadPoolExecutor(32) as pool:
        for number in range(rate * seconds):
            time.sleep(max(0, start + number / rate - time.perf_counter()))
            said.append(pool.submit(say, number))
    until(lambda: sum(map(len, list(shown.values()))) >= len(said), 120)
    assert sum(map(len, shown.values())) == len(said)
    acks = [each.result()[1] for each in said]
    answers = [shown[f"cid{n % chats}"].times[n // chats] - each.result()[0] for n, each in enumerate(said)]
    ack = percentiles(acks, 50, 99) if platform.name == "dingtalk" else "has none"
    row(type(platform).__name__, ack, percentiles(answers, 50, 95, 99))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rate", type=int, default=100, help="messages a second")
    parser.add_argument("--chats", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=20)
    options = parser.parse_args()
    heading("", "ACK, p50 / p99 ms", "Answer, p50 / p95 / p99 ms")
    for emulator in (DingTalk, WeCom):
        with emulator() as platform, a_site() as site:
            measure(platform, site, options.rate, options.chats, options.seconds)


if __name__ == "__main__":
    main()
