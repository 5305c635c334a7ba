"""From a sentence to the file in the chat, beside a plain pandas and openpyxl script that does the same work.

    python -m benchmarks.reports

Each case gets a new `zhaoban up` with one worker. Its time runs from posting the sentence until the reply's files have
been downloaded: the first request on its own, then the median of five more. Its memory is the peak of the process
that runs the skills (Linux). The script's time is that of a whole new process, as a script is run, and "warm" is the
median of up to five more runs in that process, with everything imported. Both sides must give the same total.
"""

import json
import re
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

FIRST, LAST = date(2026, 1, 1), date(2026, 3, 31)
MEASURES = ["销售额", "销量"]
DIMENSIONS = {
    "渠道": ["天猫", "京东", "抖音", "门店"],
    "地区": ["华东", "华南", "华北"],
    "品类": ["绿茶", "红茶", "茶具"],
}
SENTENCES = {"report": "把2026年第一季度的销售数据整理成报表", "summary": "2026年第一季度的销售数据按渠道汇总"}
CASES = [("report", 10_000), ("report", 100_000), ("summary", 100_000), ("summary", 1_000_000)]
RUNS = 5
WARM_SECONDS = 3
"""The script's warm runs stop early after this long."""
SETTINGS = f"""
[groups."运营群"]
chat = "web:ops"

[datasets."销售"]
source = "sales.csv"
date = "日期"
measures = {json.dumps(MEASURES)}
dimensions = {json.dumps(list(DIMENSIONS))}
"""


@dataclass
class Timing:
    first: float
    warm: float
    megabytes: float
    total: str


def write_source(path: Path, rows: int) -> None:
    import polars as pl

    number = pl.int_range(rows)

    def below(limit: int, seed: int) -> pl.Expr:
        return (number.hash(seed) % limit).cast(pl.Int64)

    pl.select(
        订单号=number + 202601010000000001,
        日期=pl.lit(FIRST) + pl.duration(days=number * ((LAST - FIRST).days + 1) // rows),
        **{
            name: pl.lit(pl.Series(values)).gather(below(len(values), len(values) + ord(name[0])))
            for name, values in DIMENSIONS.items()
        },
        销量=below(20, 1) + 1,
        销售额=below(500_000, 2).cast(pl.Decimal(12, 2)) / 100,
    ).write_csv(path)


def peak_megabytes(process: int | str) -> float:
    return int(Path(f"/proc/{process}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def ask(site: Any, sentence: str) -> tuple[float, str]:
    """The seconds until the answer and its files are here, and the answer's total."""
    route = "/api/chats/ops/messages"
    version = site.get(route)["version"]
    began = time.perf_counter()
    site.post(route, {"id": str(began), "sender": "wang", "text": sentence})
    while True:
        chat = site.get(f"{route}?limit=1&wait=60&version={version}")
        version, [last] = chat["version"], chat["messages"]
        if last["from_bot"] and "收到，正在" not in last["text"]:
            break
    files = [site.request("GET", file["url"]).data for file in last["files"]]
    seconds = time.perf_counter() - began
    total = re.search(r"销售额：([\d,.]+)", last["text"])
    if not (total and files and all(file.startswith((b"PK", b"\x89PNG")) for file in files)):
        sys.exit(f"The reply has no total or no file: {last}")
    return seconds, total[1]


def time_zhaoban(site: Any, job: str) -> Timing:
    site.write("zhaoban.toml", SETTINGS)
    coordinator = site.start("up", "--workers", 1)
    try:
        times, totals = zip(*(ask(site, SENTENCES[job]) for _ in range(1 + RUNS)), strict=True)
        workers = [each for each in coordinator.family() if "multiprocessing" in " ".join(each.cmdline())]
        return Timing(times[0], statistics.median(times[1:]), max(peak_megabytes(w.pid) for w in workers), totals[-1])
    finally:
        site.kill_all()


def with_pandas(job: str, source: Path) -> str:
    import pandas as pd

    frame = pd.read_csv(source, parse_dates=["日期"], dtype={"订单号": str})
    frame = frame[frame["日期"].between(str(FIRST), str(LAST))]
    if job == "report":
        from openpyxl.chart import BarChart, Reference

        with pd.ExcelWriter(source.with_suffix(".xlsx"), engine="openpyxl") as writer:
            for at, name in enumerate([*DIMENSIONS, "日期"]):
                frame.groupby(name)[MEASURES].sum().to_excel(writer, sheet_name="汇总", startrow=at * 7)
            chart = BarChart()
            chart.add_data(Reference(writer.sheets["汇总"], min_col=2, min_row=1, max_row=5), titles_from_data=True)
            writer.sheets["汇总"].add_chart(chart, "F1")
            frame.to_excel(writer, sheet_name="明细", index=False)
    else:
        from matplotlib.figure import Figure
        from matplotlib.font_manager import FontProperties
        from noto_cjk_sans_otc import FONT_PATH

        sums = frame.groupby("渠道")[MEASURES].sum().sort_values("销售额")
        picture = Figure(figsize=(6.4, 2.8), dpi=130)
        axes = picture.add_subplot()
        axes.barh(range(len(sums)), sums["销售额"])
        axes.set_yticks(range(len(sums)), sums.index, fontproperties=FontProperties(fname=str(FONT_PATH)))
        picture.savefig(source.with_suffix(".png"))
    return f"{frame['销售额'].sum():,.2f}"


def script(job: str, source: str, started: str) -> None:
    total = with_pandas(job, Path(source))
    first, peak = time.time() - float(started), peak_megabytes("self")
    times: list[float] = []
    while len(times) < RUNS and sum(times) < WARM_SECONDS:
        began = time.perf_counter()
        with_pandas(job, Path(source))
        times.append(time.perf_counter() - began)
    print(json.dumps([first, statistics.median(times), peak, total]))


def time_pandas(source: Path, job: str) -> Timing:
    command = [sys.executable, "-m", "benchmarks.reports", job, str(source), str(time.time())]
    return Timing(*json.loads(subprocess.check_output(command)))


def main() -> None:
    # Here, so that the script's process does not pay for it.
    from benchmarks.common import a_site, check, heading, row

    sides = ("Zhaoban", "Its first request", "The worker's peak", "pandas script", "pandas, warm", "Its peak")
    heading("Job", "Rows", *sides, "Zhaoban / script", "Zhaoban / warm")
    for job, rows in CASES:
        with a_site() as site:
            write_source(site.folder / "sales.csv", rows)
            ours, theirs = time_zhaoban(site, job), time_pandas(site.folder / "sales.csv", job)
        check(ours.total == theirs.total, f"the totals {ours.total} and {theirs.total} differ")
        ratios = (f"{ours.warm / each:.2f}" for each in (theirs.first, theirs.warm))
        our_figures = ours.warm, ours.first, f"{ours.megabytes:.0f} MB"
        row(job, f"{rows:,}", *our_figures, theirs.first, theirs.warm, f"{theirs.megabytes:.0f} MB", *ratios)


if __name__ == "__main__":
    script(*sys.argv[1:]) if sys.argv[1:] else main()
