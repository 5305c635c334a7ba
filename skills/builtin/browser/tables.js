// The visible tables of one frame, or those in what a selector picks, with merged cells spread out.
(selector) => {
  // Copies of frozen columns, a row of totals, and calendars.
  const EXTRAS = `.el-table__fixed, .el-table__fixed-right, .ant-table-fixed-left, .ant-table-fixed-right,
    .layui-table-fixed, .el-table__footer, .layui-table-total, .el-picker-panel, .ant-picker-dropdown, .layui-laydate`;
  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim();
  const isDrawn = (el) => el.checkVisibility({ visibilityProperty: true });
  const textOf = (cell) =>
    tidy(cell.matches(".el-table .is-hidden") ? cell.textContent : cell.innerText) ||
    tidy(cell.querySelector("input[type=text]")?.value);
  const isPager = (row) => row.cells.length === 1 && row.cells[0].colSpan > 1 && /下一?页|共\s*\d+\s*[条页]/.test(row.innerText);

  // A heading covers all of its cells. In the body only the first has the text, and `merges` says how far down it goes.
  const spread = (rows, isHead) => {
    const cells = rows.map(() => []);
    const merges = [];
    rows.forEach((row, top) => {
      let left = 0;
      for (const cell of [...row.cells].filter((it) => getComputedStyle(it).display !== "none")) {
        while (cells[top][left] !== undefined) left++;
        const bottom = Math.min(top + (cell.rowSpan || rows.length), rows.length) - 1;
        const text = textOf(cell);
        for (let y = top; y <= bottom; y++)
          for (let x = left; x < left + cell.colSpan; x++) cells[y][x] = isHead || (y === top && x === left) ? text : "";
        if (bottom > top) merges.push([left, top, bottom]);
      }
    });
    return { cells: cells.map((row) => Array.from(row, (text) => text ?? "")), merges };
  };

  const headingBefore = (table) => {
    for (let node = table; node; node = node.parentElement)
      if (node.previousElementSibling) return tidy(node.previousElementSibling.innerText).slice(0, 60);
    return "";
  };

  const parts = (table) => {
    const rows = [...table.rows].filter((row) => isDrawn(row) && row.offsetHeight > 0 && row.ariaHidden !== "true" && !isPager(row));
    const isHead = (row) => row.parentElement.tagName === "THEAD" || [...row.cells].every((it) => it.tagName === "TH");
    const first = rows.findIndex((row) => !isHead(row));
    return { table, head: first < 0 ? rows : rows.slice(0, first), body: first < 0 ? [] : rows.slice(first) };
  };

  const picked = selector ? `:is(${selector}) table, table:is(${selector})` : "table";
  const found = [];
  const isOwn = (table) => isDrawn(table) && !table.querySelector("table") && !table.closest(EXTRAS);
  for (const each of [...document.querySelectorAll(picked)].filter(isOwn).map(parts)) {
    const last = found.at(-1);
    // Component libraries draw a fixed header as a table of its own.
    if (last?.head.length && !last.body.length && !each.head.length) last.body = each.body;
    else found.push(each);
  }
  return found.map(({ table, head, body }) => {
    if (!head.length) head = body.splice(0, Math.max(1, ...[...(body[0]?.cells ?? [])].map((it) => it.rowSpan)));
    const isNotice = body.length === 1 && body[0].cells.length === 1 && body[0].cells[0].colSpan > 1;
    const { cells, merges } = spread(isNotice ? [] : body, false);
    const names = [table.caption?.innerText, table.ariaLabel, headingBefore(table)].map(tidy).filter(Boolean);
    return { names, head: spread(head, true).cells, rows: cells, merges };
  });
}
