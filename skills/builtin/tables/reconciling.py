"""对账: matches two tables by a key, and lists the keys on one side only and the amounts that differ."""

from decimal import Decimal

import polars as pl

from skills.builtin.tables import basis, stored
from skills.builtin.tables.grid import visible
from skills.builtin.tables.masking import IDENTIFIER
from skills.builtin.tables.overlap import lost_digits
from skills.builtin.tables.reporting import summary_file
from skills.builtin.tables.wording import BLANK, figure, listed, short
from skills.context import Context
from skills.errors import Failure
from skills.values import Summary, Table

_EXAMPLES = 5
_UNEQUAL = "金额不一致"


def reconcile(
    ctx: Context,
    left: Table,
    right: Table,
    keys: tuple[str | None, str | None],
    measures: tuple[str | None, str | None],
) -> Summary:
    tables = [stored.rows_behind(left), stored.rows_behind(right)]
    frames = [stored.scan(ctx, table.data).collect() for table in tables]
    sides = [table.dataset for table in tables]
    if sides[0] == sides[1]:
        sides = [f"{sides[0]}（前一份）", f"{sides[1]}（后一份）"]
    key_columns, amounts = _keys(tables, frames, keys), _measures(tables, measures)
    scale = max(getattr(frame.schema[name], "scale", 6) for frame, name in zip(frames, amounts, strict=True))
    one, other = (_by_key(*each, scale) for each in zip(tables, frames, key_columns, amounts, strict=True))

    # A row without a key matches nothing.
    both = one.join(other, on="key", how="full", coalesce=True, suffix="2")
    only = [f"只在{side}里" for side in sides]
    finding = (
        pl.when(pl.col("rows2").is_null()).then(pl.lit(only[0]))
        .when(pl.col("rows").is_null()).then(pl.lit(only[1]))
        .when(pl.col("amount").ne_missing(pl.col("amount2"))).then(pl.lit(_UNEQUAL))
    )  # fmt: skip
    gap = pl.col("amount").fill_null(0) - pl.col("amount2").fill_null(0)
    both = both.with_columns(pl.col("key").fill_null(BLANK), finding=finding, gap=gap.cast(pl.Decimal(38, scale)))
    differences = both.drop_nulls("finding").sort(
        "finding", pl.col("gap").abs(), "key", descending=[False, True, False]
    )

    headline = [
        f"{side}的{name}：{figure(each['amount'].sum())}"
        for side, name, each in zip(sides, amounts, (one, other), strict=True)
    ]
    headline += [f"差额：{figure(both['gap'].sum())}", f"对得上：{both.height - differences.height:,} 笔"]
    body = list(headline)
    for kind in (*only, _UNEQUAL):
        if (found := differences.filter(finding=kind)).height:
            headline.append(f"{kind}：{found.height:,} 笔，差 {figure(found['gap'].sum())}")
            body += [headline[-1], *(_example(row, kind) for row in found.head(_EXAMPLES).iter_rows(named=True))]
    if differences.is_empty():
        headline.append("两边完全一致")
        body.append(headline[-1])

    key = "+".join(key_columns[0])
    lines = [f"按{key}核对"]
    if any(table.bounds for table in tables):
        lines.append("是先按大小筛过再核对的，只在一边的，也可能是另一边的那笔被筛掉了")
    for side, table, each in zip(sides, tables, (one, other), strict=True):
        lines += [f"【{side}】", *basis.scope(table), *basis.details(table)]
        if repeated := each.filter(pl.col("rows") > 1).height:
            lines.append(f"{repeated:,} 个{key}有多行，是加起来核对的")
    names = {
        "key": key,
        "finding": "核对结果",
        "amount": f"{sides[0]}的{amounts[0]}",
        "amount2": f"{sides[1]}的{amounts[1]}",
        "gap": "两边差额",
    }
    frame = differences.select(list(names)).rename(names)
    heading = f"{sides[0]}和{sides[1]}对账"
    summary = Summary(
        data=stored.save(ctx, frame),
        rows=frame.height,
        dataset=heading,
        period=left.period,
        title=f"{heading} {left.period.spelled()}" if left.period else heading,
        text="\n".join([heading, *body, *lines]),
        heading=heading,
        headline=headline,
        basis=lines,
        findings=frame.height,
        caution="".join(f"{side}的{table.caution}" for side, table in zip(sides, tables, strict=True) if table.caution),
    )
    if frame.height:
        summary.files.append(summary_file(ctx, summary, frame, summary.title))
    return summary


def _example(row: dict[str, Decimal | None], kind: str) -> str:
    amounts = [row["amount"], row["amount2"]]
    shown = " 对 ".join(map(figure, amounts)) if kind == _UNEQUAL else figure(amounts[amounts[0] is None])
    return f"· {short(row['key'], 40)}：{shown}"


def _keys(tables: list[Table], frames: list[pl.DataFrame], asked: tuple[str | None, str | None]) -> list[list[str]]:
    columns = [visible(frame) for frame in frames]
    if first := asked[0] or asked[1]:
        named = zip((first, asked[1] or first), columns, tables, strict=True)
        return [[stored.column_called(name, present, table.dataset)] for name, present, table in named]
    common = [name for name in columns[0] if name in columns[1]]
    for table in tables:
        if table.key and set(table.key) <= set(common):
            return [table.key, table.key]
    if len(tables[0].key) == len(tables[1].key) == 1:
        return [table.key for table in tables]
    if len(candidates := [name for name in common if IDENTIFIER.search(name) and name != "序号"]) == 1:
        return [candidates, candidates]
    raise Failure("要按哪一列来对账？", code="no_key", hint=f"两边都有的列：{listed(common, 12) or '没有'}。")


def _measures(tables: list[Table], asked: tuple[str | None, str | None]) -> list[str]:
    for table in tables:
        if not table.measures:
            raise Failure(
                f"{table.dataset}里没有可以核对的金额列。", code="no_measure", hint="请管理员给数据集写上 measures。"
            )
    left, right = (table.measures for table in tables)
    name = asked[0] or next((each for each in left if each in right and each in (left[0], right[0])), left[0])
    if not asked[1] and name not in right and asked[0] and len(right) > 1:
        raise Failure(
            f"{name}要和{tables[1].dataset}的哪一列对？", code="no_measure", hint=f"可以是：{listed(right)}。"
        )
    names = (name, asked[1] or (name if name in right else right[0]))
    return [
        stored.column_called(each, table.measures, table.dataset) for each, table in zip(names, tables, strict=True)
    ]


def _by_key(table: Table, frame: pl.DataFrame, key: list[str], measure: str, scale: int) -> pl.DataFrame:
    for name in key:
        if name in table.masked:
            raise Failure(f"{name}打了码，不能用来对账。", code="masked_key", hint="请换一列，比如订单号。")
        if frame.schema[name] == pl.String and lost_digits(frame[name]):
            hint = "请重新导出，不要用 Excel 打开后再保存。"
            raise Failure(
                f"{table.dataset}的{name}被存成了数字，末尾几位丢了，没法对账。", code="lost_digits", hint=hint
            )
    amount = pl.col(measure).cast(pl.Decimal(38, scale))
    joined = pl.concat_str(
        [pl.col(name).cast(pl.String).str.strip_suffix(" 00:00:00.000000") for name in key], separator=" / "
    )
    keyed = frame.select(key=joined, amount=amount)
    grouped = (
        keyed.drop_nulls("key")
        .group_by("key")
        .agg(pl.col("amount").sum(), filled=pl.col("amount").count(), rows=pl.len())
    )
    grouped = grouped.select("key", pl.when(pl.col("filled") > 0).then("amount"), "rows")
    return pl.concat([grouped, keyed.filter(pl.col("key").is_null()).with_columns(rows=pl.lit(1, pl.UInt32))])
