// The list of workflows, and the editor of one: #/workflows/NAME/TAB. A new one has no name yet.

import { get, post } from "../api.js";
import { badge, element, empty, heading, link, when } from "../ui.js";
import { skillTitle } from "../words.js";
import { showFrame } from "./frame.js";
import { paramSources, paramsOf, plainField, showSayings } from "./sayings.js";
import { put, Sheet } from "./sheet.js";
import { showSteps } from "./steps.js";
import { showTrial } from "./trial.js";

const path = (name) => `/api/workflows/${encodeURIComponent(name)}`;

function tile(workflow, palette) {
  const specOf = (name) => palette.skills.find((spec) => spec.name === name) ?? { name, description: "", params: [] };
  const labelled = (text) => text.replace(/\{(\w+)\}/g, (slot, name) => `〔${specOf(workflow.name).params.find((param) => param.name === name)?.label || name}〕`);
  return link(
    "card tile",
    ["workflows", workflow.name],
    element("h2", "", element("span", "grow", skillTitle({ description: "", ...workflow })), workflow.error && badge("文件有错", "bad")),
    workflow.error && element("p", "error", workflow.error),
    workflow.says?.length && element("p", "saying", `“${labelled(workflow.says[0])}”`),
    workflow.skills && element("p", "quiet", workflow.skills.slice(0, 8).map((name) => skillTitle(specOf(name))).join(" → ")),
    element("div", "actions spread", element("small", "", workflow.name, workflow.version && ` · 第 ${workflow.version} 版`), workflow.at && when(workflow.at)),
  );
}

function tryOut(sheet, draft) {
  const given = {};
  const params = paramsOf(draft);
  for (const { name } of params) put(given, name, draft.params[name]?.default ?? undefined);
  const fields = params.map((param) => plainField(sheet, param, given[param.name], (value) => put(given, param.name, value)));
  showTrial(sheet, fields.length && element("div", "form", ...fields), async (options) => {
    const missing = params.find((param) => param.required && !(param.name in given));
    if (missing) throw new Error(`请先填「${missing.label}」。`);
    return post("/api/editor/workflows/trial", { text: await sheet.written(), params: given }, options);
  });
}

function blank(palette) {
  let number = 1;
  while (palette.skills.some((spec) => spec.name === `flow${number}`)) number++;
  return { text: `name: flow${number}\n` };
}

export async function show(container, [name, tab], signal) {
  const opened = name === undefined ? get("/api/workflows") : name && get(path(name));
  const [palette, file] = await Promise.all([get("/api/editor/palette"), opened]);
  if (name === undefined) {
    const tiles = file.workflows.map((workflow) => tile(workflow, palette));
    const none = element("section", "card", empty("还没有流程", "比如：取上周的销售数据 → 做报表 → 发给财务。以后说一句“发销售周报”就行。"));
    return container.append(heading("流程", "把常做的几步连起来，以后一句话就能启动。", link("button primary", ["workflows", ""], "新建流程")), tiles.length ? element("div", "tiles", ...tiles) : none);
  }
  const sheet = new Sheet("workflows", file || blank(palette), palette);
  const tabs = [
    { name: "steps", title: "步骤", isForm: true, show: (body, leaving, step) => showSteps(body, sheet, () => paramSources(sheet.draft), leaving, step) },
    { name: "sayings", title: "名称和说法", isForm: true, show: (body) => showSayings(body, sheet) },
  ];
  await showFrame(container, sheet, { noun: "流程", path, tabs, titleKey: "description", tools: [["试运行", (draft) => tryOut(sheet, draft)]] }, tab, signal);
}
