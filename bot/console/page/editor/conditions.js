// A condition: rows of field, comparison and value, or else CEL.

import { post } from "../api.js";
import { attempt, button, element, input, select } from "../ui.js";
import { unfinished } from "./sheet.js";
import { sourceMenu, sourceName, sourceOf } from "./sources.js";
import { token } from "./text.js";
import { cross } from "./values.js";

const EQUALITY = { "==": "等于", "!=": "不等于" };
const ORDER = { ">": "大于", ">=": "不小于", "<": "小于", "<=": "不大于" };
const WORDS = { contains: "包含", lacks: "不包含", starts: "开头是", ends: "结尾是" };
const COMPARISONS = { ...EQUALITY, ...ORDER, ...WORDS };
const TYPES = { number: "数字", string: "文字", boolean: "是否" };
const BLANK = unfinished("条件还没有填完。");

const typeOf = (kind) => (kind === "integer" ? "number" : kind && (kind in TYPES ? kind : "string"));

function valueControl(row, type, changed) {
  if (type === "boolean") {
    const menu = select([["true", "是"], ["false", "否"]], String(row.value));
    return Object.assign(menu, { ariaLabel: "值", onchange: () => changed((row.value = menu.value === "true")) });
  }
  const box = input(type === "number" ? "number" : "text", { value: row.value.$unfinished ? "" : row.value, step: "any", ariaLabel: "值", placeholder: TYPES[type] });
  box.oninput = () => {
    const isLong = Math.abs(box.valueAsNumber) > Number.MAX_SAFE_INTEGER;
    row.value = type === "string" ? box.value : box.value === "" ? BLANK : isLong ? { cel: box.value } : box.valueAsNumber;
    changed();
  };
  return box;
}

function rowControls(row, { sources, use }, changed, remove) {
  const node = element("div", "test");
  const known = () => typeOf(sourceOf(sources, row.field)?.kind);
  let type = typeof row.value in TYPES ? typeof row.value : (known() ?? "number");

  function retype(next) {
    if (next !== type || row.value.cel || (next === "boolean" && row.value.$unfinished)) row.value = next === "boolean" ? true : BLANK;
    if (next !== type) row.op = "==";
    type = next;
    changed();
    draw();
  }

  function draw() {
    const taking = (key, then) => (source) => {
      use(source);
      row[key] = key === "field" ? source.cel : { cel: source.cel };
      then();
    };
    const fields = sourceMenu("input", sourceName(sources, row.field), sources, taking("field", () => retype(known() ?? type)));
    const offered = { number: { ...EQUALITY, ...ORDER }, string: { ...EQUALITY, ...WORDS }, boolean: EQUALITY }[type];
    const op = select(Object.entries(row.value.cel ? COMPARISONS : { ...offered, [row.op]: COMPARISONS[row.op] }), row.op);
    const value = row.value.cel ? element("div", "input picks", token(sources, row.value.cel)) : valueControl(row, type, changed);
    const types = Object.entries(TYPES).map(([key, text]) => [`填${text}`, () => retype(key)]);
    const other = sourceMenu("value-menu", "⋯", sources, taking("value", () => draw(changed())), types);
    Object.assign(op, { ariaLabel: "比较", onchange: () => changed((row.op = op.value)) });
    node.replaceChildren(Object.assign(fields, { ariaLabel: "字段" }), cross("去掉这个条件", remove), op, value, Object.assign(other, { ariaLabel: "值的来源" }));
  }

  draw();
  return node;
}

/** Edits `owner.when`. `context` is {sources, use(source), formulas}, the last a hint for writing them. */
export function conditionControl(owner, context, changed) {
  const node = element("div", "condition");
  const update = (condition) => {
    owner.when = condition;
    changed();
    draw();
  };

  function add(source) {
    context.use(source);
    const row = { field: source.cel, op: "==", value: source.kind === "boolean" ? true : BLANK };
    update({ join: "all", ...owner.when, rows: [...(owner.when?.rows ?? []), row] });
  }

  async function convert(to) {
    const rows = owner.when?.rows?.filter((row) => !row.value.$unfinished);
    const converted = await post("/api/editor/condition", { when: rows ? { ...owner.when, rows } : (owner.when ?? { cel: "" }) });
    if (to === "cel") return update({ cel: converted.cel });
    if (converted.cel && !converted.when.rows) throw new Error("这个公式比较复杂，没法改成一行一行的条件。");
    update(converted.cel ? converted.when : null);
  }

  function draw() {
    const { cel, rows = [], join } = owner.when ?? {};
    if (cel !== undefined) {
      const box = input("textarea", { value: cel, rows: 3, ariaLabel: "条件公式", spellcheck: false, oninput: () => changed((owner.when.cel = box.value)) });
      box.classList.add("code");
      return node.replaceChildren(box, element("div", "actions spread", element("small", "grow", context.formulas ?? "CEL 公式"), button("plain", () => attempt(() => convert("rows")), "改用表单")));
    }
    const joins = select([["all", "同时满足下面每一条"], ["any", "满足下面任何一条"]], join);
    Object.assign(joins, { ariaLabel: "怎么算满足", hidden: rows.length < 2, onchange: () => changed((owner.when.join = joins.value)) });
    const without = (row) => update(rows.length > 1 ? { join, rows: rows.filter((each) => each !== row) } : null);
    const adder = context.sources.length ? sourceMenu("adder", "＋ 添加条件", context.sources, add) : element("small", "", "有了参数或前面的步骤，就能加条件。");
    const tools = element("div", "actions spread", adder, button("plain", () => attempt(() => convert("cel")), "写公式"));
    node.replaceChildren(joins, ...rows.map((row) => rowControls(row, context, changed, () => without(row))), tools);
  }

  draw();
  return node;
}
