// A form for a skill's parameters. Each control is a node and a `read` that gives undefined when it is left blank.

import { button, element, field, input, select } from "./ui.js";
import { WHOLE_DAYS, paramName, shifted, valueName } from "./words.js";

const TYPES = { integer: "number", number: "number", date: "date" };
const TYPED_AS_TEXT = ["string", "url", "date", "date-time", "period", "contact", "group", "dataset", "dimension", "measure", "feed"];

const items = (text) => text.split(/[、，,\n]/).map((item) => item.trim()).filter(Boolean);

let lists = 0;

function textBox(value, { isLong = false, type = "text", ...properties } = {}, parse = (text) => text) {
  const node = isLong ? input("textarea", { rows: 3, ...properties }) : input(type, properties);
  node.value = value ?? "";
  return { node, read: () => (node.value.trim() === "" ? undefined : parse(node.value)) };
}

function suggesting(control, names) {
  const list = Object.assign(element("datalist", "", ...names.map((name) => new Option(name))), { id: `names-${++lists}` });
  control.node.setAttribute("list", list.id);
  return { ...control, extra: list };
}

function oneOf(values, value, fallback, name = valueName) {
  const all = value === undefined || values.includes(value) ? values : [value, ...values];
  const blank = fallback === undefined || fallback === null ? "（不填）" : `默认（${name(fallback)}）`;
  const node = select([["", blank], ...all.map((each, index) => [String(index), name(each)])], String(all.indexOf(value)));
  return { node, read: () => (node.value === "" ? undefined : all[node.value]) };
}

function several(value, names) {
  const control = textBox([value ?? []].flat().join("、"), { placeholder: "多个用顿号隔开" }, items);
  const add = (name) => {
    control.node.value = [...new Set([...items(control.node.value), name])].join("、");
    control.node.dispatchEvent(new Event("input", { bubbles: true }));
    control.node.dispatchEvent(new Event("change", { bubbles: true }));
  };
  return { ...control, extra: element("div", "chips", ...names.slice(0, 12).map((name) => button("chip", () => add(name), name))) };
}

/** People count the last day in, and a period does not. */
function days(value) {
  const [start, end] = value?.split("/") ?? [];
  const first = input("date", { value: start ?? "", ariaLabel: "第一天" });
  const last = input("date", { value: end ? shifted(end, -1) : "", ariaLabel: "最后一天" });
  const read = () => (first.value || last.value ? `${first.value || last.value}/${shifted(last.value || first.value, 1)}` : undefined);
  return { node: element("div", "range", first, "至", last), read };
}

function conditions(value) {
  const lines = Object.entries(value ?? {}).map(([column, wanted]) => `${column}：${wanted.join("、")}`);
  const parse = (text) => {
    const pairs = text.split("\n").filter((line) => line.trim()).map((line) => /^(.+?)[:：=](.+)$/.exec(line));
    if (pairs.includes(null)) throw new Error("每行要写成「区域：华东、华南」这样。");
    return Object.fromEntries(pairs.map(([, column, wanted]) => [column.trim(), items(wanted)]));
  };
  return textBox(lines.join("\n"), { isLong: true, rows: 2, placeholder: "每行一个，如 区域：华东、华南" }, parse);
}

function json(value) {
  const parse = (text) => {
    try {
      return JSON.parse(text);
    } catch {
      throw new Error("要写成 JSON。");
    }
  };
  return textBox(JSON.stringify(value, null, 2), { isLong: true, placeholder: "JSON" }, parse);
}

function controlFor({ name, kind, many, choices = [] }, schema, value, names = []) {
  if (many) return TYPED_AS_TEXT.includes(kind) ? several(value, names) : json(value);
  if (kind === "choice" || kind === "boolean") return oneOf(kind === "choice" ? choices : [true, false], value, schema.default);
  if (["dataset", "group", "feed"].includes(kind) && names.length) return oneOf(names, value, schema.default, String);
  if (kind === "period" && (!value || WHOLE_DAYS.test(value))) return days(value);
  if (kind === "where") return conditions(value);
  const placeholder = String(schema.default ?? "");
  if (TYPES[kind] === "number") {
    const { minimum: min = "", maximum: max = "" } = schema;
    return textBox(value, { type: "number", min, max, step: kind === "integer" ? 1 : "any", placeholder }, Number);
  }
  if (!TYPED_AS_TEXT.includes(kind)) return json(value);
  const control = textBox(value, { type: TYPES[kind], placeholder, isLong: name === "text" || /\n/.test(value ?? "") });
  return names.length ? suggesting(control, names) : control;
}

function paramField(param, schema, value, { names = {} }) {
  const label = paramName(param);
  const control = controlFor(param, schema, value, names[param.kind]);
  const row = { node: field(label, control.node), name: param.name };
  row.node.dataset.param = param.name;
  row.node.classList.toggle("required", param.required);
  if (control.extra) row.node.append(control.extra);
  const typed = () => [...row.node.querySelectorAll(".input")].map((each) => each.value).join("\0");
  const atFirst = typed();
  // What nobody has touched stays exactly as it was, whatever the control would make of it.
  row.read = () => {
    try {
      return typed() === atFirst ? value : control.read();
    } catch (error) {
      throw new Error(`${label}：${error.message}`);
    }
  };
  return row;
}

/**
 * `options.names` is what GET /api/names gives.
 * `read()` gives the parameters that are filled in, or throws an error that names the field.
 */
export function skillForm(spec, values = {}, options = {}) {
  const rows = spec.params
    .filter((param) => !param.flows)
    .map((param) => {
      const schema = spec.json_schema.properties?.[param.name] ?? {};
      return paramField(param, { ...schema.anyOf?.[0], ...schema }, values[param.name] ?? undefined, options);
    });
  const node = element("div", "form", ...rows.map((row) => row.node), !rows.length && element("p", "quiet", "这一步不用填参数。"));
  return { node, read: () => Object.fromEntries(rows.map((row) => [row.name, row.read()]).filter(([, value]) => value !== undefined)) };
}
