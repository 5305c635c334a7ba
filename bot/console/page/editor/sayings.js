// What a workflow is called, what it is given, and the sentences that start it.

import { post } from "../api.js";
import { actions, attempt, button, card, element, field, input, select } from "../ui.js";
import { failureField } from "./inspector.js";
import { put } from "./sheet.js";
import { member } from "./sources.js";
import { cross, valueField } from "./values.js";

const TYPES = { string: "文字", integer: "整数", number: "数字", boolean: "是或否", period: "时间段", dataset: "数据", contact: "联系人", group: "群" };
const DECISIONS = { run: "会直接执行", confirm: "会先请对方确认", ask: "会追问" };
const SLOT = /\{([^{}]+)\}/g;

/** In the shape of a skill's parameters. */
export function paramsOf(draft) {
  return Object.entries(draft.params ?? {}).map(([name, each]) => {
    return { name, kind: each?.type ?? "string", many: Boolean(each?.many), label: each?.label || name, required: !Object.hasOwn(each ?? {}, "default") };
  });
}

export const paramSources = (draft) => paramsOf(draft).map(({ name, kind, many, label }) => ({ group: "参数", label, kind, many, cel: member("params", name) }));

export const plainField = (sheet, param, value, onChange) => valueField(param, {}, value, { names: sheet.palette.names, sources: [] }, onChange);

function about(sheet) {
  const box = (key, properties) => input("text", { value: sheet.draft[key] ?? "", oninput: ({ target }) => sheet.changed(put(sheet.draft, key, target.value.trim())), ...properties });
  const code = box("name", { disabled: Boolean(sheet.name), spellcheck: false, autocapitalize: "off" });
  const hint = "小写英文字母开头，可以有数字、点和下划线。别的流程、规则和定时任务用它来调用，发布后不能改。";
  return card("名称", element("div", "form", field("它做什么", box("description", { placeholder: "比如 发销售周报" }), "照办在聊天里就这样称呼它。"), field("代号", code, hint), failureField(sheet)));
}

function parameter(sheet, name, redraw, relabel) {
  const written = (sheet.draft.params[name] ??= {});
  const reshape = (key, value) => {
    put(written, key, value);
    delete written.default;
    redraw(sheet.changed());
  };
  const label = input("text", { value: written.label ?? "", placeholder: "叫什么，比如 客户", ariaLabel: "参数名", oninput: () => relabel(sheet.changed(put(written, "label", label.value.trim()))) });
  const type = Object.assign(select(Object.entries(TYPES), written.type), { ariaLabel: "类型", onchange: () => reshape("type", type.value) });
  const many = Object.assign(element("input", ""), { type: "checkbox", checked: Boolean(written.many), onchange: () => reshape("many", many.checked || undefined) });
  const param = { ...paramsOf(sheet.draft).find((each) => each.name === name), label: "没说的话就用（不填就追问）", required: false };
  const remove = () => {
    put(sheet.draft, "params", { ...sheet.draft.params, [name]: undefined });
    redraw(sheet.changed());
  };
  const fallback = plainField(sheet, param, written.default ?? undefined, (value) => sheet.changed(put(written, "default", value)));
  return element("div", "parameter", element("div", "line", label, type, cross("删除这个参数", remove)), element("label", "quiet", many, " 可以有好几个"), fallback);
}

function parameters(sheet, redraw, relabel) {
  const add = () => {
    // A deleted parameter's name may still be in a step or a sentence.
    let number = 1;
    while (JSON.stringify(sheet.draft).includes(`value${number}`)) number++;
    (sheet.draft.params ??= {})[`value${number}`] = { type: "string" };
    redraw(sheet.changed());
  };
  const rows = Object.keys(sheet.draft.params ?? {}).map((name) => parameter(sheet, name, redraw, relabel));
  return card("参数", element("small", "", "每次可能不一样的东西，比如时间、客户、发给谁。步骤里可以取用它们。"), ...rows, actions(button("adder", add, "＋ 添加参数")));
}

/** People see a parameter's label in a sentence, and the file has its name. */
function sentences(sheet) {
  const params = paramsOf(sheet.draft);
  const shownAs = (param) => (params.filter((each) => each.label === param.label).length > 1 || /[{}]/.test(param.label) ? param.name : param.label);
  const swapped = (text, from, to) => text.replace(SLOT, (slot, word) => params.filter((param) => from(param) === word).map((param) => `{${to(param)}}`)[0] ?? slot);
  const value = [sheet.draft.says ?? []].flat().map((text) => swapped(String(text), (param) => param.name, shownAs)).join("\n");
  const box = input("textarea", { value, rows: 4, placeholder: "一行一句，比如\n发销售周报", ariaLabel: "说法" });
  box.oninput = () => {
    const lines = box.value.replaceAll("｛", "{").replaceAll("｝", "}").split("\n").map((line) => line.trim()).filter(Boolean);
    sheet.changed(put(sheet.draft, "says", lines.map((line) => swapped(line, shownAs, (param) => param.name))));
  };
  const insert = (param) => {
    box.setRangeText(`{${shownAs(param)}}`, box.selectionStart, box.selectionEnd, "end");
    box.oninput();
    box.focus();
  };
  const chips = element("div", "chips", ...params.map((param) => button("chip", () => insert(param), `＋ ${shownAs(param)}`)));
  return element("div", "tight", box, chips, element("small", "", "“请”“帮我”“一下”不用写。(发|寄) 表示二选一，[最新的] 表示可有可无。"));
}

function rehearsal(sheet) {
  const sentence = input("text", { placeholder: "像平时那样说一句", ariaLabel: "试一句", required: true });
  const answer = Object.assign(element("div", ""), { role: "status" });
  const form = element("form", "line", sentence, element("button", "button", "试一试"));
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(async () => {
      if (!sheet.steps.length) throw new Error("先在「步骤」里加一步，再来试。");
      const { starts, decision, plan, reply } = await post("/api/editor/workflows/sentence", { text: await sheet.written(), sentence: sentence.value });
      const said = starts ? `听懂了，${DECISIONS[decision]}：${decision === "run" ? plan : reply}` : `这句话不会启动它。${plan ? `照办会理解成：${plan}` : `照办会回答：${reply}`}`;
      answer.replaceChildren(element("p", `notice ${starts ? "good" : "warn"}`, said));
    });
  };
  return card("试一句", element("small", "", "看看照办会怎么理解，不会真的执行。"), form, answer);
}

export function showSayings(container, sheet) {
  const said = element("div", "");
  const relabel = () => said.replaceChildren(sentences(sheet));
  const draw = () => {
    relabel();
    const left = element("div", "stack", about(sheet), parameters(sheet, draw, relabel));
    container.replaceChildren(element("div", "halves", left, element("div", "stack", card("怎么说会启动它", said), rehearsal(sheet))));
  };
  draw();
}
