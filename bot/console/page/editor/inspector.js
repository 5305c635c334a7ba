// The form of one step.

import { badge, button, element, field, input, select } from "../ui.js";
import { paramName, skillTitle } from "../words.js";
import { conditionControl } from "./conditions.js";
import { put } from "./sheet.js";
import { sourceMenu, sourceName, sourcesFor, stepName } from "./sources.js";
import { valueField } from "./values.js";

const ALWAYS_SHOWN = ["period", "text", "subject", "by", "measure", "url"];
const INPUTS = { content: "附带的结果", table: "表格", document: "文章", left: "第一张表", right: "第二张表" };

export const labelOf = (param) => (param.flows && !param.label ? (INPUTS[param.name] ?? param.name) : paramName(param));

export function effectBadge(spec) {
  if (spec.workflow) return badge("流程");
  return spec.risk === "high" ? badge("要审批", "warn") : spec.effect === "none" ? badge("只读", "good") : badge("会对外生效", "busy");
}

export function failureField(sheet) {
  const menu = select([["", "停下来，请人处理"], ["stop", "就此结束"], ["undo", "撤销已经做的，然后结束"]], sheet.draft.on_failure);
  return field("有一步失败时", Object.assign(menu, { onchange: () => sheet.changed(put(sheet.draft, "on_failure", menu.value)) }));
}

export function folded(title, isOpen, ...content) {
  return Object.assign(element("details", "fold", element("summary", "", title), element("div", "form", ...content)), { open: isOpen });
}

/** The columns of the data that it fetches, or that the nearest step before it does. */
function columnsFor(sheet, step) {
  const name = [...sheet.before(step), step].map((each) => each.params.dataset).findLast(Boolean);
  const { datasets } = sheet.palette;
  const possible = name?.$ ? Object.values(datasets) : [datasets[name]].filter(Boolean);
  return { dimensions: Object.assign({}, ...possible.map((each) => each.dimensions)), measures: [...new Set(possible.flatMap((each) => each.measures))] };
}

function paramFields(sheet, step, context, redraw) {
  const spec = sheet.spec(step.skill);
  const { dimensions, measures } = columnsFor(sheet, step);
  const names = { ...sheet.palette.names, dimension: Object.keys(dimensions), measure: measures };
  const fieldOf = (param) => {
    if (step.expressions?.[param.name]) return field(labelOf(param), element("code", "", step.expressions[param.name]), "这是公式，请在 YAML 页修改。");
    return valueField(param, spec.json_schema.properties?.[param.name] ?? {}, step.params[param.name], { ...context, names, dimensions }, (value) => {
      put(step.params, param.name, value);
      sheet.changed();
      if (param.kind === "dataset" && !param.many) redraw();
    });
  };
  const params = spec.params.filter((param) => !param.flows);
  const isMain = (param) => params.length < 4 || param.required || ALWAYS_SHOWN.includes(param.name) || param.name in step.params;
  const rest = params.filter((param) => !isMain(param));
  return [...params.filter(isMain).map(fieldOf), rest.length && folded(`更多选项：${rest.map(labelOf).join("、")}`, false, ...rest.map(fieldOf))];
}

function orderField(sheet, step, redraw) {
  const chips = sheet.steps
    .filter((other) => step.after.includes(other.id) || sheet.canConnect(other, step))
    .map((other) => {
      const isOn = step.after.includes(other.id);
      const chip = button("chip", () => redraw(isOn ? sheet.disconnect(other, step) : sheet.connect(other, step)), stepName(sheet, other));
      return Object.assign(chip, { ariaPressed: String(isOn) });
    });
  return chips.length && field("接在哪几步后面", element("div", "chips", ...chips), !step.after.length && "都不选，它就一开始便执行。");
}

function inputField(sheet, step, param) {
  const refs = step.inputs?.[param.name];
  const fitting = sheet.before(step).filter((earlier) => sheet.spec(earlier.skill).returns.includes(param.kind) && !sheet.spec(earlier.skill).returns.includes("Receipt"));
  const options = [[undefined, "自动：前面最近的结果"], ...fitting.map((each) => [[{ step: each.id }], stepName(sheet, each)]), ...(param.required ? [] : [[[], "不带"]])];
  const key = (value) => JSON.stringify(value ?? null);
  if (!options.some(([value]) => key(value) === key(refs))) options.push([refs, "照 YAML 里写的"]);
  const menu = select(options.map(([value, text]) => [key(value), text]), key(refs));
  menu.onchange = () => {
    put(step, "inputs", { ...step.inputs, [param.name]: JSON.parse(menu.value) ?? undefined });
    sheet.changed();
  };
  return fitting.length && field(labelOf(param), menu);
}

function advanced(sheet, step, context, redraw) {
  const set = (key, value) => sheet.changed(put(step, key, value));
  const lists = context.sources.filter((source) => (source.many || !source.kind) && source.cel !== "item");
  const repeat = (source) => {
    context.use(source);
    redraw(set("for_each", source.cel));
  };
  const each = sourceMenu("input", step.for_each ? sourceName(lists, step.for_each) : "只做一次", lists, repeat, [["只做一次", () => redraw(set("for_each"))]]);
  const employees = new Set([...sheet.palette.names.employee, step.employee].filter(Boolean));
  const employee = select([["", "谁会就给谁"], ...employees], step.employee);
  const timeout = input("number", { value: step.timeout ?? "", min: 1, placeholder: sheet.spec(step.skill).timeout });
  employee.onchange = () => set("employee", employee.value);
  timeout.oninput = () => set("timeout", timeout.valueAsNumber || undefined);
  return folded(
    "高级",
    Boolean(step.for_each || step.employee || step.timeout),
    field("逐项执行", Object.assign(each, { ariaLabel: "逐项执行" }), "选一个列表，它的每一项各做一次。"),
    employees.size && field("交给哪位数字员工", employee),
    field("最多做多少秒", timeout),
    element("small", "", `在 YAML 里，这一步是 ${step.id}（${step.skill}）。`),
  );
}

/** `given` are the sources that every step has. */
export function inspector(sheet, step, given, { redraw, remove }) {
  const spec = sheet.spec(step.skill);
  const showOrder = () => order.replaceChildren(orderField(sheet, step, redraw) || "");
  // A formula sees only the steps that this one directly follows.
  const use = (source) => source.step && showOrder(sheet.connect(source.step, step));
  const context = { sources: sourcesFor(sheet, step, given), use };
  const order = element("div", "");
  const note = spec.description.split("\n").slice(1).join("\n").trim();
  showOrder();
  return element(
    "div",
    "form",
    element("div", "inspector-head", element("h2", "", `${sheet.steps.indexOf(step) + 1}. ${skillTitle(spec)}`), spec.effect && effectBadge(spec), element("span", "grow"), button("button small danger", remove, "删除这一步")),
    note && element("small", "", note),
    ...paramFields(sheet, step, context, redraw),
    ...spec.params.filter((param) => param.flows && !(param.name in step.params)).map((param) => inputField(sheet, step, param)),
    element("hr", ""),
    order,
    field("只在这种情况下做", conditionControl(step, context, () => sheet.changed())),
    advanced(sheet, step, context, redraw),
    // At the foot, so that the fields keep still when a fault comes or goes.
    element("div", "step-faults notice bad"),
  );
}
