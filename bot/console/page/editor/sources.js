// Where a value can come from. A source is {group, label, cel, kind, many, step, isOpen}; an open one has fields of its own.

import { dialog, element, field, input } from "../ui.js";
import { skillTitle } from "../words.js";

const OUTPUTS = {
  Table: [["rows", "行数", "integer"]],
  Report: [["rows", "行数", "integer"]],
  Summary: [["findings", "发现的条数", "integer"]],
  Judgement: [["verdict", "结论"], ["confidence", "把握", "number"], ["reason", "理由", "string"]],
  Result: [["text", "文字", "string"], ["title", "标题", "string"]],
};
const KEYWORDS = ["in", "as", "true", "false", "null"];

export const member = (owner, key) => (/^[A-Za-z_]\w*$/.test(key) && !KEYWORDS.includes(key) ? `${owner}.${key}` : `${owner}[${JSON.stringify(key)}]`);
export const stepName = (sheet, step) => `${sheet.steps.indexOf(step) + 1}. ${skillTitle(sheet.spec(step.skill))}`;

function outputs(sheet, step) {
  const { returns } = sheet.spec(step.skill);
  const whole = { group: stepName(sheet, step), cel: member("steps", step.id), step };
  // A plugin's own value has no shape that is known here.
  if (returns.length === 1 || step.for_each) return [{ ...whole, label: "结果", isOpen: true }];
  return returns.flatMap((name) => OUTPUTS[name] ?? []).map(([key, label, kind]) => ({ ...whole, label, kind, cel: `${whole.cel}.${key}` }));
}

/** What a step can use: what the workflow or the rule is given, and the steps before it. */
export function sourcesFor(sheet, step, given) {
  const item = step.for_each ? [{ group: "逐项执行", label: "当前这一项", cel: "item", isOpen: true }] : [];
  return [...given, ...item, ...sheet.before(step).flatMap((earlier) => outputs(sheet, earlier))];
}

const dotted = (cel) => cel.trim().replace(/\[(["'])(.*?)\1\]/g, ".$2");

export const sourceOf = (sources, cel) => sources.find((source) => source.label && dotted(source.cel) === dotted(cel));

export function sourceName(sources, written) {
  const cel = /^string\(([^()]*)\)$/.exec(written)?.[1] ?? written;
  const path = dotted(cel);
  const open = /^[\p{L}\d_.]+$/u.test(path) && sources.find((source) => source.isOpen && path.startsWith(`${dotted(source.cel)}.`));
  const known = sourceOf(sources, cel);
  if (known) return `${known.group} · ${known.label}`;
  return open ? `${open.group} · ${path.slice(dotted(open.cel).length + 1)}` : written;
}

async function asked(title, label, hint) {
  const answer = input("text", { required: true });
  return (await dialog(title, field(label, answer, hint))) && answer.value.trim();
}

async function fieldOf(source) {
  const path = await asked(`取「${source.group}」里的一项`, "字段名", "照原样写，比如 amount 或 金额。里面还有一层就写 客户.名称。");
  return path && { cel: path.split(".").reduce(member, source.cel), step: source.step };
}

async function formula() {
  const cel = await asked("写公式", "公式（CEL）", "比如 params.amount * 2。");
  return cel && { cel };
}

/** A menu that says `title` until `onPick(source)`. `first` are entries to put above the sources: [text, action]. */
export function sourceMenu(className, title, sources, onPick, first = []) {
  const menu = Object.assign(element("select", className, new Option(title, "")), { ariaLabel: title });
  const actions = [];
  const option = (text, action) => new Option(text, String(actions.push(action) - 1));
  const picking = (find) => async () => {
    const source = await find();
    if (source) onPick(source);
  };
  menu.firstChild.hidden = true;
  menu.append(...first.map(([text, action]) => option(text, action)));
  for (const label of new Set(sources.map((source) => source.group))) {
    const options = sources
      .filter((source) => source.group === label)
      .flatMap((source) => [source.label && option(source.label, picking(() => source)), source.isOpen && option("其中的某一项…", picking(() => fieldOf(source)))]);
    menu.append(Object.assign(element("optgroup", "", ...options), { label }));
  }
  if (sources.length) menu.append(Object.assign(element("optgroup", "", option("公式…", picking(formula))), { label: "高级" }));
  menu.oninput = (event) => event.stopPropagation();
  menu.onchange = (event) => {
    event.stopPropagation();
    const action = actions[menu.value];
    menu.value = "";
    action();
  };
  return menu;
}
