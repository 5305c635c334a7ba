"""Removes rows that repeat another in every column, and says so."""

import polars as pl

from skills.builtin.tables import basis, stored
from skills.builtin.tables.figures import totals
from skills.builtin.tables.wording import figure, listed
from skills.context import Context
from skills.values import Table


def clean(ctx: Context, table: Table) -> Table:
    table = stored.rows_behind(table)
    rows = stored.scan(ctx, table.data).collect()
    kept = rows.unique(maintain_order=True)
    notes = [note for note in table.notes if not note.endswith(basis.REPEATED_KEYS)]
    if removed := rows.height - kept.height:
        before, after = (totals(each.lazy(), table, table.measures) for each in (rows, kept))
        changes = [f"{name}原为 {figure(before[name])}" for name in before if before[name] != after[name]]
        notes.append("，".join([f"清洗：去掉了 {removed:,} 行完全重复的记录", *changes]))
    else:
        notes.append("清洗：没有完全重复的行，什么都没去掉")
    if table.key and not table.levels:
        clashing = (
            kept.select(table.key).drop_nulls().filter(pl.struct(pl.all()).is_duplicated()).unique(maintain_order=True)
        )
        if clashing.height:
            examples = listed(("/".join(map(str, key)) for key in clashing.head(4).rows()), 3)
            notes.append(f"{clashing.height:,} 个{listed(table.key)}有内容不同的多行，都留着，请核对：{examples}")
    earlier = table.earlier and stored.save(ctx, stored.scan(ctx, table.earlier).unique(maintain_order=True).collect())
    update = {"data": stored.save(ctx, kept), "rows": kept.height, "earlier": earlier, "notes": notes}
    return basis.described(table.model_copy(update=update), kept)
