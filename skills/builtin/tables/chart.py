"""A summary's chart as a picture for the chat."""

from functools import cache
from importlib.resources import files

import polars as pl
from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from skills.builtin.tables import stored
from skills.builtin.tables.wording import figure, short
from skills.builtin.tables.workbook import COLOURS
from skills.context import Context
from skills.values import File, Summary

_MOST_BARS = 15
_MOST_TICKS = 6
_WIDTH = 6.4
_MARGIN = 0.75  # Inches above the plot, for the titles.


def draw(ctx: Context, summary: Summary, frame: pl.DataFrame) -> File:
    labels = frame.select(pl.concat_str(pl.col(pl.String), separator=" / ")).to_series()
    bars = summary.chart == "bar"
    if bars:
        frame, labels = frame.head(_MOST_BARS), labels.head(_MOST_BARS)
    height = max(2.2, 1.3 + frame.height * (0.12 + 0.26 * len(summary.series))) if bars else 4.2
    # Labels are people's text, in which $ is no formula.
    with rc_context({"font.family": _font(), "font.size": 11, "text.parse_math": False, "axes.unicode_minus": False}):
        picture = Figure(figsize=(_WIDTH, height), dpi=130)
        picture.text(0.03, 1 - 0.34 / height, short(summary.heading, 28), size=14)
        picture.text(
            0.03, 1 - 0.6 / height, short(summary.basis[0].removeprefix("时间："), 50), size=9.5, color="#666666"
        )
        names = [short(label, 14 if bars else 12) for label in labels]
        left = 0.05 + max(map(len, names)) * 0.024 if bars else 0.13
        bottom = (0.15 if bars else 0.45) + (0.35 if len(summary.series) > 1 else 0)
        axes = picture.add_axes((left, bottom / height, 0.94 - left, 1 - (_MARGIN + bottom) / height))
        drawn = [frame[name] for name in summary.series]
        (_bars if bars else _lines)(axes, names, drawn)
        axes.tick_params(length=0)
        axes.set_frame_on(False)
        if len(drawn) > 1:
            legend = [short(column.name, 6) for column in drawn]
            marks = [each[0] for each in axes.containers] or list(axes.lines)
            picture.legend(marks, legend, loc="lower center", ncols=6, frameon=False, fontsize=9)
        path = ctx.scratch / "chart.png"
        FigureCanvasAgg(picture).print_png(path, pil_kwargs={"compress_level": 2})  # type: ignore[no-untyped-call]
    return ctx.save(path, stored.file_name(summary.title, ".png"))


@cache
def _font() -> str:
    path = str(files("noto_cjk_sans_otc") / "NotoSansCJK-Regular.ttc")
    font_manager.fontManager.addfont(path)
    names = [font.name for font in font_manager.fontManager.ttflist if font.fname == path]
    return next((name for name in names if name.endswith(" SC")), names[0])


def _bars(axes: Axes, names: list[str], drawn: list[pl.Series]) -> None:
    thickness = 0.72 / len(drawn)
    for turn, (column, colour) in enumerate(zip(drawn, (COLOURS[0], "#B8C4CF"), strict=False)):
        places = [at + (turn - (len(drawn) - 1) / 2) * thickness for at in range(len(names))]
        lengths = column.cast(pl.Float64).fill_null(0).to_list()
        axes.barh(places, lengths, thickness, color=colour)
        for place, length, value in zip(places, lengths, column, strict=True):
            axes.text(max(length, 0), place, f" {figure(value)}", va="center", size=10)
    low, high = axes.get_xlim()
    axes.set_xlim(low, high + (high - low) * 0.3)
    axes.set_xticks([])
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()


def _lines(axes: Axes, names: list[str], drawn: list[pl.Series]) -> None:
    for column, colour in zip(drawn, COLOURS, strict=False):
        axes.plot(column.cast(pl.Float64).to_numpy(), color=colour, marker="o" if len(names) <= 31 else "", ms=4)
    ticks = range(0, len(names), -(-len(names) // _MOST_TICKS))
    axes.set_xticks(ticks, [names[at] for at in ticks], size=9)
    axes.set_ylim(bottom=min(0, axes.dataLim.ymin), top=max(0, axes.dataLim.ymax) * 1.08 or 1)
    is_ratio = drawn[0].dtype.is_float()
    axes.yaxis.set_major_formatter(lambda value, _: f"{value * 100:g}%" if is_ratio else _rounded(value))
    axes.grid(axis="y", color="#E3E7EB")


def _rounded(value: float) -> str:
    unit, name = next(each for each in ((1e8, "亿"), (1e4, "万"), (1, "")) if abs(value) >= each[0] or each[0] == 1)
    return f"{value / unit:g}{name}"
