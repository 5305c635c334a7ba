// The list of rules, and the editor of one: #/rules/NAME/TAB. A new one has no name yet.

import { get, me, post } from "../api.js";
import { badge, card, element, empty, heading, link, live, table, when } from "../ui.js";
import { eventForm, eventSources, latestEvents } from "./events.js";
import { showFrame } from "./frame.js";
import { Sheet } from "./sheet.js";
import { showSteps } from "./steps.js";
import { showTrial } from "./trial.js";
import { showTrigger } from "./trigger.js";
import { showBacktest, showVerdicts } from "./verdicts.js";

const SIGNS = { "payload.": "", "==": "=", "!=": "≠", ">=": "≥", "<=": "≤", "&&": "且", "||": "或" };
const CALLS = { contains: "包含", startsWith: "始于", endsWith: "止于" };

const FUNCTIONS = [
  [/\b(fell|rose)\("([^"]*)", *([\d.]+), *(\d+)\)/g, (_, way, name, percent, days) => `${name}连续 ${days} 天${way === "fell" ? "下降" : "上升"}超过 ${percent}%`],
  [/\btext\.judge\(([^,()]+), *"([^"]*)"[^()]*\)/g, "$1：$2"],
];

const isAdmin = () => me.role === "admin";
/** A rule that was made by talking has a query of its own as its source. */
const isWatch = (source) => /^watch-[0-9a-f]{8}$/.test(source);
const path = (name) => `/api/editor/rules/${encodeURIComponent(name)}`;

/** Near enough for a list. */
function inWords(cel) {
  const bare = FUNCTIONS.reduce((text, pair) => text.replace(...pair), cel).replace(/\["([^"]*)"\]/g, ".$1").replace(/(!?)payload\.([^\s()]+?)\.(contains|startsWith|endsWith)\(("[^"]*")\)/g, (_, not, name, call, text) => `${name} ${not && "不"}${CALLS[call]} ${text}`);
  return cel === "true" ? "每条事件" : bare.replace(/"[^"]*"|'[^']*'|payload\.|[=!<>]=|&&|\|\|/g, (found) => SIGNS[found] ?? found);
}

const titleOf = (rule) => (isWatch(rule.source) && rule.description) || rule.name;

function row(rule) {
  const { matched, held, error } = rule.counts;
  const standing = rule.problem ? badge("文件有错", "bad") : rule.enabled ? badge("启用中", "good") : badge("已停用");
  const troubles = [held && `限流 ${held}`, error && `出错 ${error}`].filter(Boolean).join(" · ");
  return [
    [link("", ["rules", rule.name], titleOf(rule)), element("small", "", [`第 ${rule.version} 版`, rule.priority && `优先级 ${rule.priority}`, rule.owner].filter(Boolean).join(" · "))],
    isWatch(rule.source) ? "定时查询" : rule.source,
    inWords(rule.when),
    [link("", ["rules", rule.name, "verdicts"], `${matched} 次`), element("small", "", rule.last_matched_at && when(rule.last_matched_at)), element("small", "error", troubles)],
    standing,
  ];
}

function list({ rules, problems, sources }) {
  const none = empty("还没有规则", "比如对照办说：“如果哪个渠道销售额连续三天下降超过20%就发分析报告到运营群”。");
  const heard = sources.filter((source) => !isWatch(source.name)).map((source) => [source.name, source.last_heard_at ? when(source.last_heard_at) : "还没有收到过"]);
  const mend = ({ file }) => ["rules", rules.find((rule) => rule.file === file)?.name ?? file.replace(/^rules\/|\.yaml$/g, ""), "yaml"];
  return [
    heading("规则", "有事件进来时，符合条件就自动处理。", isAdmin() && link("button primary", ["rules", ""], "新建规则")),
    ...problems.map((problem) => element("p", "notice bad", problem.error, " ", link("", mend(problem), "去改"))),
    card("", rules.length ? table(["规则", "来源", "条件", "命中", "状态"], rules.map(row)) : none),
    heard.length && card("事件来源", table(["来源", "最近一次"], heard)),
  ].filter(Boolean);
}

function verdictInWords(verdict, name) {
  if (!verdict || verdict.outcome === "unmatched") return "这条事件不会触发它：不满足条件，或者不在生效时间里。假如触发，会这样做：";
  if (verdict.rule !== name) return `这条事件会先被规则「${verdict.rule}」接走。假如轮到这一条，会这样做：`;
  return { matched: "这条事件会触发它。", undecided: "要先请模型判断。假如判断为是，会这样做：" }[verdict.outcome] ?? verdict.detail;
}

async function tryOut(sheet, draft) {
  const form = eventForm(draft, await latestEvents(draft.source));
  showTrial(sheet, form.node, async (options) => {
    const { verdict, steps } = await post("/api/editor/rules/trial", { text: await sheet.written(), ...form.read() }, options);
    return { steps, note: verdictInWords(verdict, String(draft.name)) };
  });
}

/** An owner who is no admin changes a rule by talking. Here they see its verdicts, and answer its questions. */
async function showOwn(container, name, signal) {
  const rule = await get(`/api/rules/${encodeURIComponent(name)}`);
  container.append(link("crumb", ["rules"], "‹ 全部规则"), heading(titleOf(rule), inWords(rule.when)));
  await showVerdicts(container, name, signal);
}

export async function show(container, [name, tab], signal) {
  if (name === undefined) return live(signal, () => get("/api/rules"), (data) => container.replaceChildren(...list(data)));
  if (!isAdmin()) return showOwn(container, name, signal);
  const [palette, { sources }, file] = await Promise.all([get("/api/editor/palette"), get("/api/rules"), name && get(path(name))]);
  const sheet = new Sheet("rules", file || { text: me.person ? `owner: ${JSON.stringify(me.person)}\n` : "" }, palette);
  const events = () => latestEvents(sheet.draft.source);
  const showActions = async (body, leaving, step) => {
    const given = eventSources(sheet.draft, await events());
    await showSteps(body, sheet, () => given, leaving, step);
  };
  const tabs = [
    { name: "when", title: "条件", isForm: true, show: (body) => showTrigger(body, sheet, { sources: sources.map((source) => source.name), events }) },
    { name: "steps", title: "步骤", isForm: true, show: showActions },
    name && { name: "verdicts", title: "判定记录", show: (body, leaving) => showVerdicts(body, name, leaving) },
  ];
  const tools = [["回测", () => showBacktest(sheet)], ["试运行", (draft) => tryOut(sheet, draft)]];
  await showFrame(container, sheet, { noun: "规则", path, tabs, titleKey: "name", tools }, tab, signal);
}
