// The field of one parameter: picked, typed, or taken from a source.

import { skillForm } from "../form.js";
import { button, dialog, element, field, input, select } from "../ui.js";
import { paramName } from "../words.js";
import { unfinished } from "./sheet.js";
import { sourceMenu } from "./sources.js";
import { computed, partsOf, textControl, token } from "./text.js";

const PERIODS = ["今天", "昨天", "本周", "上周", "本月", "上个月", "最近7天", "最近30天", "上季度", "今年"];
const DATES = /^\d{4}-\d\d-\d\d.*\//;
const NUMBERS = ["integer", "number"];
const NAMES = ["contact", "group", "dataset", "feed", "dimension", "measure"];

const holdsSource = (value) => JSON.stringify(value ?? "").includes('{"$":');
const fits = (source, { kind }) =>
  !source.kind || kind === "string" || source.kind === kind || source.kind === "string" || (NUMBERS.includes(source.kind) && NUMBERS.includes(kind));
const single = (sources) => sources.filter((source) => !source.many);
const shownValue = (value, sources) => partsOf(value).map((part) => (part.cel ? token(sources, part.cel) : part));

export const cross = (label, action) => Object.assign(button("cross", action, "×"), { ariaLabel: label, title: label });

/** The console's own control for a literal value. */
function literal(param, schema, value, names, set) {
  const form = skillForm({ params: [param], json_schema: { properties: { [param.name]: schema } } }, { [param.name]: value }, { names });
  const [, ...controls] = form.node.firstChild.childNodes;
  form.node.firstChild.replaceChildren(...controls);
  form.node.firstChild.removeAttribute("data-param");
  if (controls[0].matches(".input")) controls[0].ariaLabel = paramName(param);
  form.node.oninput = () => {
    try {
      const given = form.read()[param.name];
      set(typeof given === "number" && Math.abs(given) > Number.MAX_SAFE_INTEGER ? computed(controls[0].value) : given);
    } catch (error) {
      set(unfinished(error.message));
    }
  };
  return form.node;
}

function period(param, value, set) {
  const kind = value === undefined ? "" : PERIODS.includes(value) ? value : DATES.test(value) ? "dates" : "words";
  const menu = select([["", "（不填）"], ...PERIODS, ["words", "别的说法…"], ["dates", "固定的日期…"]], kind);
  const more = element("div", "");
  const show = (given) => {
    const words = input("text", { value: given ?? "", placeholder: "比如 前天、最近三个月", ariaLabel: "别的说法", oninput: () => set(words.value.trim() || undefined) });
    const note = element("small", "", "每次运行时，按当时的日期来算。");
    const shown = { "": [], dates: [literal(param, {}, given, {}, set)], words: [words, note] }[menu.value] ?? [note];
    more.replaceChildren(...shown);
  };
  menu.ariaLabel = paramName(param);
  menu.onchange = () => {
    set(PERIODS.includes(menu.value) ? menu.value : undefined);
    show();
  };
  show(kind === "dates" || kind === "words" ? value : undefined);
  return element("div", "tight", menu, more);
}

function picked(label, value, names, { sources = [], use = () => {}, other = "别的…" }, set) {
  const node = element("div", "input picks");
  let values = [value ?? []].flat();
  const update = (next) => {
    values = next;
    set(values.length ? values : undefined);
    draw();
  };
  async function type() {
    const typed = input("text", { required: true });
    if (await dialog(`添加${label}`, field(other.slice(0, -1), typed))) update([...values, typed.value.trim()]);
  }
  function draw() {
    const chips = values.map((each, index) =>
      element("span", "picked", ...shownValue(each, sources), cross(`去掉 ${each.$ ? "这一项" : each}`, () => update(values.filter((_, at) => at !== index)))),
    );
    const offered = names.filter((name) => !values.includes(name)).map((name) => [name, () => update([...values, name])]);
    const add = (source) => {
      use(source);
      update([...values, computed(source.cel)]);
    };
    const menu = sourceMenu("adder", "＋ 添加", single(sources), add, other ? [...offered, [other, type]] : offered);
    const hadFocus = node.contains(document.activeElement);
    node.replaceChildren(...chips, Object.assign(menu, { ariaLabel: `添加${label}` }));
    if (hadFocus) menu.focus();
  }
  draw();
  return node;
}

function filters(value, dimensions, set) {
  const chosen = { ...value };
  const node = element("div", "tight");
  function draw() {
    const rows = Object.keys(chosen).map((column) => {
      const change = (values) => {
        chosen[column] = values ?? [];
        set(Object.fromEntries(Object.entries(chosen).filter(([, each]) => each.length)));
      };
      return element("div", "filter", element("span", "", column), picked(column, chosen[column], dimensions[column] ?? [], {}, change));
    });
    const columns = Object.keys(dimensions).filter((column) => !(column in chosen));
    const adding = columns.map((column) => [column, () => draw((chosen[column] = []))]);
    node.replaceChildren(...rows, ...(adding.length ? [sourceMenu("adder", "＋ 按一列筛选", [], undefined, adding)] : []));
  }
  draw();
  return node;
}

/** Names, each with a text that may hold values. */
function pairs(value, { sources, use }, set) {
  const entries = Object.entries(value ?? {});
  const node = element("div", "tight");
  const changed = () => {
    const named = entries.filter(([name]) => name);
    const all = Object.fromEntries(named);
    set(Object.keys(all).length < named.length ? unfinished("有两项的名字一样。") : all);
  };
  const row = (entry) => {
    const name = input("text", { value: entry[0], placeholder: "名字", ariaLabel: "名字", oninput: () => changed((entry[0] = name.value.trim())) });
    const text = textControl(entry[1], sources, (given) => changed((entry[1] = given)), { label: "值", isLong: false, use });
    const menu = Object.assign(sourceMenu("value-menu", "⋯", single(sources), text.insert), { ariaLabel: "插入…", disabled: !sources.length });
    return element("div", "pair", name, text.node, menu, cross("去掉这一项", () => draw(changed(entries.splice(entries.indexOf(entry), 1)))));
  };
  const draw = () => node.replaceChildren(...entries.map(row), button("adder", () => draw(entries.push(["", ""])), "＋ 添加一项"));
  draw();
  return node;
}

/** `context` is {names, dimensions, sources, use(source)}. `onChange` gets undefined for a field that is left blank. */
export function valueField(param, schema, value, context, onChange) {
  const { names, dimensions = {}, use } = context;
  const label = paramName(param);
  const node = element("div", `form-field ${param.required ? "required" : ""}`);
  const sources = context.sources.filter((source) => fits(source, param));
  const set = (given) => onChange((value = given));
  const replace = (given) => draw(set(given));
  const take = (source) => {
    use(source);
    replace(param.many && source.kind && !source.many ? [computed(source.cel)] : computed(source.cel));
  };

  function control() {
    const isPlain = value === undefined || (typeof value === "object" && !value?.$ && !value?.$unfinished);
    if (value?.$) return element("div", "input picks", element("span", "grow", ...shownValue(value, context.sources)), cross("改为直接填写", () => replace(undefined)));
    if (param.many && NAMES.includes(param.kind)) {
      const other = { contact: "别的邮箱地址…", group: "", dataset: "", feed: "" }[param.kind];
      return picked(label, value, names[param.kind] ?? [], { sources, use, other }, set);
    }
    const isOfTexts = isPlain && !param.many && (schema.anyOf?.[0] ?? schema).additionalProperties?.type === "string";
    if (isOfTexts) return pairs(value, context, set);
    if (holdsSource(value)) return element("small", "", "这一项里有公式，请在 YAML 页修改。");
    if (param.kind === "period" && !param.many) return period(param, value ?? undefined, set);
    if (param.kind === "where" && isPlain && Object.keys(dimensions).length) return filters(value, dimensions, set);
    const isListed = ["dimension", "measure"].includes(param.kind) && names[param.kind]?.length;
    const shown = isListed ? { ...param, kind: "choice", choices: names[param.kind] } : param;
    return literal(shown, schema, value?.$unfinished ? undefined : value, names, set);
  }

  function draw() {
    let parts;
    if (["string", "url"].includes(param.kind) && !param.many && (value?.$ || typeof (value ?? "") !== "object")) {
      const text = textControl(value, context.sources, set, { label, isLong: param.name === "text", use });
      parts = [text.node, sources.length && sourceMenu("swap", "插入…", single(sources), text.insert)];
    } else parts = [control(), sources.length && sourceMenu("swap", "取自…", param.many ? sources : single(sources), take)];
    node.replaceChildren(element("label", "", label), ...parts.filter(Boolean));
  }

  node.dataset.param = param.name;
  draw();
  return node;
}
