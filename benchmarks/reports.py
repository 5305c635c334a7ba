"""The data skills beside a plain pandas and openpyxl script that does the same work.

    python -m benchmarks.reports [--runs 5] [--scaling]

Each side runs in a process of its own. "First" is the whole process up to its first result, imports included, which
is what a script costs each time. "Warm" is the median of the later runs, which is what a running node costs.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import date
from pathlib import Path

FIRST, LAST = date(2026, 1, 1), date(2026, 3, 31)
MEASURES = ["销售额", "销量"]
DIMENSIONS = {
    "渠道": ["天猫", "京东", "抖音", "门店"],
    "地区": ["华东", "华南", "华北"],
    "品类": ["绿茶", "红茶", "茶具"],
}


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


def with_skills(job: str, source: Path) -> str:
    from skills.builtin import data, report
    from skills.period import Period
    from tests.skills.desk import Desk

    desk = Desk(source.parent)
    desk.declare(source.name, measures=MEASURES, dimensions=list(DIMENSIONS))
    table = desk.run(data.fetch, "销售", Period.of_days(FIRST, LAST))
    result = desk.run(report.build, table) if job == "report" else desk.run(data.summarize, table, ["渠道"])
    return next(line for line in result.text.splitlines() if "销售额：" in line).partition("：")[2]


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


SIDES: dict[str, Callable[[str, Path], str]] = {"zhaoban": with_skills, "pandas": with_pandas}


def child(side: str, job: str, source: Path, runs: int, started: float) -> None:
    total = SIDES[side](job, source)
    first, peak = time.time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    times, used = [], time.process_time()
    for _ in range(runs):
        began = time.perf_counter()
        SIDES[side](job, source)
        times.append(time.perf_counter() - began)
    cpu = (time.process_time() - used) / runs
    print(json.dumps({"first": first, "cpu": cpu, "warm": statistics.median(times), "mb": peak, "total": total}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--scaling", action="store_true", help="only the skills, at a tenth and at ten times the rows")
    parser.add_argument("--child", nargs=4, help=argparse.SUPPRESS)
    parser.add_argument("--write", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        side, job, source, started = options.child
        return child(side, job, Path(source), options.runs, float(started))
    if options.write:
        return write_source(Path(options.write[0]), int(options.write[1]))

    # A child starts with its parent's peak memory, so this process loads nothing itself.
    myself = [sys.executable, "-m", "benchmarks.reports", "--runs", str(options.runs)]
    cases = [("report", 100_000), ("summary", 1_000_000)]
    if options.scaling:
        cases = [("report", 100_000), ("report", 1_000_000), ("summary", 400_000), ("summary", 4_000_000)]
    print("| job | rows | side | first, s | warm, s | warm CPU, s | peak, MB |\n|---|---|---|---|---|---|---|")
    for job, rows in cases:
        with tempfile.TemporaryDirectory() as folder:
            source = f"{folder}/sales.csv"
            subprocess.run([*myself, "--write", source, str(rows)], check=True)
            totals = set()
            for side in ["zhaoban"] if options.scaling else SIDES:
                found = json.loads(subprocess.check_output([*myself, "--child", side, job, source, str(time.time())]))
                totals.add(found["total"])
                seconds = " | ".join(f"{found[name]:.2f}" for name in ("first", "warm", "cpu"))
                print(f"| {job} | {rows:,} | {side} | {seconds} | {found['mb']:.0f} |")
            if len(totals) > 1:
                sys.exit(f"The totals differ: {totals}")
    return None


if __name__ == "__main__":
    main()
