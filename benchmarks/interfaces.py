"""Each feature through each interface that offers it, from the request until the checked result is in hand.

    python -m benchmarks.interfaces [--rows 100000] [--only WORD]

One `zhaoban up` with two nodes serves them all, on data that is made up afresh. A figure is the median of five rounds,
or of three on the large data. A chat's result includes its files. A command is a new process, and the console is
Chromium. Each function below makes ready, and gives what is timed.
"""

import argparse
import secrets
import statistics
from functools import partial

from benchmarks.common import check, heading, holds, outputs, printed, row, seconds
from benchmarks.office import CHANNELS, MEMO, an_office
from tests.harness import step, until
from tests.voice.sounds import CLIP

SMALL_ROWS = 1000
SCHEDULE = {"when": "每周三下午四点", "steps": [step("a", "parcel.trace", number="YD1")], "description": "周三查件"}


def asking(chat, text, *words, **more):
    def ask():
        chat.say(text)
        return chat.sees(*words, **more)

    return ask


def command(office, words, *arguments):
    return lambda: holds(printed(office.site.command(*arguments)), words)


def fetch(name, dataset):
    return step(name, "data.fetch", dataset=dataset, period="上个月")


def planning(office, words, *steps):
    def run():
        found = outputs(office.site, *steps)
        holds(found[steps[-1]["id"]]["text"], words)

    return run


def question(office, via):
    return asking(office.chat(via), "把上个月的数据整理一下", "哪份数据", button=office.small.name)


def summary(books, office, via):
    if via == "api":
        return planning(office, books.total, fetch("a", books.name), step("b", "data.summarize", "a", by=["网点"]))
    return asking(office.chat(via), f"把上个月的{books.name}数据按网点汇总", books.total, "临港", file=".png")


def mailed_report(books, office, via):
    if via == "api":
        send = planning(office, "出纳", fetch("a", books.name), step("b", "mail.send", "a", to=["出纳"]))
    else:
        send = asking(office.chat(via), f"把上个月的{books.name}数据做成报表发给出纳", "邮件已发给：出纳", file=".xlsx")
    mails = office.mailbox.mails
    mails.clear()

    def mail():
        send()
        ((_, letter),) = mails
        holds(letter.get_body(("plain",)).get_content(), books.total)
        check([part.get_filename()[-5:] for part in letter.iter_attachments()] == [".xlsx"], letter["subject"])

    return mail


def spreadsheet(books, office, via):
    chat = office.chat(via)

    def send():
        chat.send("运单.xlsx", books.spreadsheet, "把这个表按产品汇总")
        chat.sees(books.total, "冷链", file=".png")

    return send


def reconciliation(books, office, via):
    words = f"只在{books.name}里：1 笔"
    if via == "api":
        inputs = {"inputs": {"left": [{"step": "a"}], "right": [{"step": "b"}]}}
        both = step("c", "data.reconcile", "a", "b", key="运单号") | inputs
        return planning(office, words, fetch("a", books.name), fetch("b", books.counterpart), both)
    return asking(office.chat(via), f"把上个月的{books.name}和{books.counterpart}对一下账，按运单号", words)


def held_run(office):
    number = f"YD{secrets.randbelow(10**9)}"
    run = office.site.run(step("a", "parcel.refund", number=number), sender=office.chat("web").person)
    check(run["state"] == "waiting", run)
    return run


def held_chat(office, via):
    chat = office.chat(via)
    return chat, asking(chat, f"给YD{secrets.randbelow(10**9)}退运费", button="批准")()


def approval(office, via):
    if via in CHANNELS:
        chat, card = held_chat(office, via)
        return lambda: (chat.click(card, "批准", "han"), chat.sees("的运费退了"))
    run = held_run(office)
    if via == "console":
        office.console.opening(f"runs/{run['id']}", "批准")()
        button = office.console.page.get_by_role("button", name="批准")
        return lambda: (button.click(), office.console.shows("的运费退了"))

    def approve():
        office.site.decide(run["id"], "approve", hold=run["holds"][0]["id"], sender="han")
        holds(office.site.look(run["id"])["steps"][0]["output"], "的运费退了")

    return approve


def new_schedule(office, via):
    if via == "api":
        return lambda: holds(str(office.site.post("/api/schedules", SCHEDULE)), "16:00")
    return asking(office.chat(via), f"每周三下午四点把上周的{office.small.name}数据按网点汇总", "定时任务", "16:00")


def schedules(office, via):
    if via in CHANNELS:
        chat = office.chat(via)
        asking(chat, "每周三下午四点提醒我查件", "16:00")()
        chat.forget()
        return asking(chat, "我有哪些定时任务", "查件")
    office.site.post("/api/schedules", SCHEDULE)
    if via == "api":
        return lambda: holds(str(office.site.get("/api/schedules")), "16:00")
    return office.console.opening("schedules", "16:00") if via == "console" else command(office, "16:00", "schedules")


def event(office, via):
    chat, number = office.chat(via, seat=0), f"YD{secrets.randbelow(10**9)}"

    def post():
        answer = office.site.request(
            "POST", f"/api/events/{via}", {"id": number, "object": number, "payload": {"hours": 30}}
        )
        check(answer.status < 300, answer.data)
        chat.sees(f"{number} 延误了")

    return post


def plugin(office, via):
    if via == "api":
        return lambda: holds(outputs(office.site, step("a", "parcel.trace", number="YD5"))["a"], "YD5已到")
    if via == "command":
        return command(office, "YD5已到", "skill", "run", "parcel.trace", "number=YD5")
    return asking(office.chat(via), "查一下YD5到哪了", "YD5已到")


def memo(office, via):
    chat, audio = office.chat(via), CLIP.read_bytes()
    return lambda: (chat.speak(audio, MEMO), chat.sees("YD77已到"))


def status(office, via):
    if via in CHANNELS:
        chat, _ = held_chat(office, via)
        chat.forget()
        return asking(chat, "进度", "退运费", "等韩总批准")
    run_id = held_run(office)["id"]
    if via == "api":
        return lambda: holds(office.site.get(f"/api/runs/{run_id}")["state"], "waiting")
    if via == "console":
        return office.console.opening(f"runs/{run_id}", "等待审批")
    return command(office, "parcel.refund", "runs", "show", run_id)


def cancel(office, via):
    site, sign = office.site, office.site.folder / "counting"
    sign.write_text("")
    if via in CHANNELS:
        chat = office.chat(via)
        chat.say("盘一下临港仓")
    else:
        site.submit(step("a", "parcel.count", place="临港仓"))
    run_id = until(sign.read_text)
    if via in CHANNELS:
        stop = asking(chat, "取消", "取消了这个任务")
    elif via == "console":
        office.console.opening(f"runs/{run_id}", "进行中")()
        office.console.page.get_by_role("button", name="取消任务").click()
        button = office.console.page.get_by_role("dialog").get_by_role("button", name="取消任务")
        stop = lambda: (button.click(), office.console.shows("已取消", ".page-head"))  # noqa: E731
    else:
        stop = (
            command(office, "", "runs", "cancel", run_id)
            if via == "command"
            else partial(site.decide, run_id, "cancel")
        )
    return lambda: (stop(), holds(site.look(run_id)["state"], "cancelled"))


INTERFACES = {
    "dingtalk": "DingTalk",
    "wecom": "WeCom",
    "web": "Web chat",
    "api": "API",
    "command": "Command",
    "console": "Console",
}


def features(office):
    """Each with its title, the interfaces that offer it, and its rounds."""
    with_api = (*CHANNELS, "api")
    yield "A question back", question, CHANNELS, 5
    for title, feature, offered in (
        ("A summary with its chart", summary, with_api),
        ("A report, mailed", mailed_report, with_api),
        ("A spreadsheet, sent and summed", spreadsheet, CHANNELS),
        ("A reconciliation", reconciliation, with_api),
    ):
        for books, rounds in ((office.small, 5), (office.large, 3)):
            yield f"{title}, {books.rows:,} rows", partial(feature, books), offered, rounds
    yield "An approval, from card to result", approval, (*with_api, "console"), 5
    yield "Making a schedule", new_schedule, with_api, 5
    yield "Listing schedules", schedules, INTERFACES, 5
    yield "An event, through a rule to a post", event, CHANNELS, 5
    yield "A plugin call", plugin, (*with_api, "command"), 5
    yield "A voice memo that calls it", memo, CHANNELS, 5
    yield "Status", status, INTERFACES, 5
    # Last, since it ends the process that runs the skills, and the next one starts cold.
    yield "Cancelling a running step", cancel, INTERFACES, 3


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000, help="of the large data")
    parser.add_argument("--only", default="", help="the features whose title has this word")
    options = parser.parse_args()
    with an_office(SMALL_ROWS, options.rows) as office:
        heading("", *INTERFACES.values())
        for title, feature, offered, rounds in features(office):
            if options.only.lower() in title.lower():
                times = {
                    via: statistics.median(seconds(feature(office, via)) for _ in range(rounds)) for via in offered
                }
                row(title, *map(times.get, INTERFACES))


if __name__ == "__main__":
    main()
