// What needs a person now, and how the whole is doing.

import { get, me } from "./api.js";
import { readingOf, sourceOf, titleOf, whyOf } from "./labels.js";
import { badge, card, element, empty, facts, heading, link, live, when } from "./ui.js";

const KINDS = {
  approval: ["等审批", "warn"],
  takeover: ["失败了", "bad"],
  caution: ["等确认", "warn"],
  proposal: ["有新计划", "warn"],
  replan: ["在想办法", "busy"],
  stalled: ["等节点", "warn"],
};
const MATTERS = {
  unsure: ["等判断", "warn", (name) => ["rules", name, "verdicts"]],
  broken: ["文件有错", "bad", () => ["rules"]],
  orphaned: ["等人接手", "bad", (id) => ["schedules", id]],
  behind: ["卡住了", "bad", (id) => ["schedules", id]],
};
const BACKLOGS = { inbox: "待处理的消息", outbox: "待发出的消息", actions: "等节点的步骤", schedules: "到点的定时任务", events: "待判断的事件", verdicts: "等着执行的规则", acting: "正在执行的规则" };
const CHANNELS = { web: "网页聊天", dingtalk: "钉钉", wecom: "企业微信" };

const count = (number) => number.toLocaleString("zh-CN");
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

function figure(label, value, note, tone = "", parts = null) {
  const children = [element("small", "", label), element("strong", "", value), element("small", "", note)];
  return parts ? link(`card figure ${tone}`, parts, ...children) : element("div", `card figure ${tone}`, ...children);
}

function figures({ waiting, matters, more_waiting: hasMore, open, outcomes, backlogs, nodes }) {
  const { success_rate: rate, latest_only: latest } = outcomes;
  // Rounded down, so that 100% means no failure at all.
  const percent = rate === null ? "—" : `${Math.floor(rate * 1000) / 10}%`;
  const due = waiting.length + matters.length;
  const [online, all] = [nodes?.online ?? 0, sum(Object.values(nodes ?? {}))];
  return element(
    "div",
    "figures",
    figure("等人处理", `${due}${hasMore ? "+" : ""}`, `${me.role === "admin" ? "没办完的任务" : "你交办的还剩"} ${count(open)} 件`, due ? "warn" : ""),
    figure("成功率", percent, latest ? `最近 ${count(latest)} 件` : "近 7 天", "", ["runs"]),
    backlogs && figure("积压", count(sum(Object.values(backlogs))), "各个队列合计"),
    nodes && figure("在线节点", `${online} / ${all}`, !all ? "还没有节点" : online < all ? `${all - online} 个不在线` : "都在线", online < all || !all ? "bad" : "", ["nodes"]),
  );
}

function waitingRow(run) {
  const words = element(
    "span",
    "grow",
    element("b", "clamp", titleOf(run)),
    whyOf(run),
    element("small", "", sourceOf(run), " · ", when(run.created_at), run.kind !== "takeover" && ` · ${run.doing}`),
  );
  return link("item", ["runs", run.id], badge(...KINDS[run.kind]), words, element("span", `button small ${run.is_mine ? "choice" : ""}`, run.is_mine ? "去处理" : "查看"));
}

function matterRow({ kind, subject, text }) {
  const [word, tone, place] = MATTERS[kind];
  return link("item", place(subject), badge(word, tone), element("span", "grow", element("b", "clamp", text)), element("span", "button small choice", "去处理"));
}

function failedRow(run) {
  const words = element("span", "grow", element("b", "clamp", titleOf(run)), whyOf(run) || readingOf(run), element("small", "", sourceOf(run), " · ", when(run.created_at)));
  return link("item", ["runs", run.id], badge("没办成", "bad"), words);
}

function chart({ days, latest_only: latest }) {
  const most = Math.max(1, ...days.map((day) => day.completed + day.failed));
  const column = ({ day, completed, failed }, index) => {
    const part = (number, tone) => {
      const node = element("i", tone);
      node.style.height = `${(number / most) * 84}px`;
      return number && node;
    };
    const name = index === days.length - 1 ? "今天" : day.slice(5).split("-").map(Number).join("/");
    const node = element("div", "", element("small", "", completed + failed && count(completed + failed)), part(failed, "bad"), part(completed, "good"), element("small", "day", name));
    return Object.assign(node, { title: `${day}：办成 ${completed} 件，没办成 ${failed} 件` });
  };
  const total = (key) => count(sum(days.map((day) => day[key])));
  const title = latest ? `最近 ${count(latest)} 件` : "近 7 天";
  const node = card(title, element("div", "bars", ...days.map(column)));
  node.firstChild.append(element("span", "grow"), badge(`办成 ${total("completed")}`, "good"), badge(`没办成 ${total("failed")}`, total("failed") === "0" ? "" : "bad"));
  return node;
}

function quota({ name, used, limit, is_used_up: isUsedUp, runs_out_at: endsAt }) {
  const bar = Object.assign(element("progress", isUsedUp || used >= 0.8 * limit ? "bad" : endsAt ? "warn" : "good"), { max: limit || 1, value: isUsedUp ? limit : used });
  const outlook = isUsedUp ? "，已经用完" : endsAt ? `，照这样 ${Number(endsAt.slice(8, 10))} 日会用完` : "";
  return element("div", "", element("small", "", `本月${name}额度：已用 ${count(used)}${limit ? ` / ${count(limit)}` : ""}${outlook}`), limit && bar);
}

function channel({ name, is_connected: isConnected, pending, dead, error, quotas }) {
  const state = !isConnected ? badge("没连上", "bad") : error ? badge("有消息没发出", "warn") : badge("正常", "good");
  const trouble = [pending && `${pending} 条待发`, dead && `近 7 天 ${dead} 条没送达`, error].filter(Boolean).join(" · ");
  return element("div", "channel", element("div", "actions", element("span", "grow", CHANNELS[name] ?? name), state), trouble && element("small", "", trouble), ...quotas.map(quota));
}

function draw(body, [overview, failed]) {
  const { waiting, matters, more_waiting: hasMore, outcomes, backlogs, channels } = overview;
  const due = [...waiting.map(waitingRow), ...matters.map(matterRow)];
  const main = element(
    "div",
    "stack",
    card("需要人处理", due.length ? element("div", "items", ...due) : empty("现在没有等着处理的事", "失败的步骤和等审批的事会出现在这里。"), hasMore && link("", ["runs", "state", "waiting"], "查看全部")),
    failed.runs.length && card("最近没办成的", element("div", "items", ...failed.runs.map(failedRow)), link("see-all", ["runs", "state", "failed"], "查看全部，批量重试")),
  );
  const queues = backlogs && card("积压", facts(Object.entries(backlogs).map(([name, size]) => [BACKLOGS[name] ?? name, count(size)])));
  queues?.classList.add("queues");
  const side = element("div", "stack", chart(outcomes), channels && card("聊天渠道", ...channels.map(channel)), queues);
  body.replaceChildren(figures(overview), element("div", "columns", main, side));
}

export async function show(container, _parts, signal) {
  const body = element("div", "stack");
  container.append(heading("总览", me.role === "admin" ? "哪里卡住了，谁能让它往下走。" : "你交办的事，和等你处理的事。"), body);
  const load = () => Promise.all([get("/api/overview"), get("/api/runs", { state: "failed", limit: 5 })]);
  await live(signal, load, (data) => draw(body, data));
}
