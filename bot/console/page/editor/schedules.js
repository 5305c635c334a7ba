// Schedules with their next firings, and one schedule with its last ones: #/schedules/ID.

import "./styles.js";
import { get, me, post, remove, send } from "../api.js";
import { actions, attempt, badge, button, card, dialog, element, empty, facts, field, go, heading, input, link, live, select, table } from "../ui.js";
import { STATES } from "../words.js";

const STANDINGS = { active: ["启用中", "good"], paused: ["已暂停", ""], approving: ["等待批准", "warn"], orphaned: ["等人接手", "bad"], ended: ["已结束", ""], deleted: ["已删除", ""] };
const FIRINGS = { ...STATES, waiting: ["等着开始", "warn"], refused: ["被拒绝", "bad"] };

const path = ({ id }) => `/api/schedules/${encodeURIComponent(id)}`;
const change = (schedule, fields) => send("PATCH", path(schedule), fields);
const stateBadge = (words, state) => badge(...(words[state] ?? [state]));

/** The time is already the workspace's own, so no zone may be applied to it. */
function localTime(iso) {
  const date = new Date(`${iso.slice(0, 19)}Z`);
  const year = date.getUTCFullYear() === new Date().getFullYear() ? "" : `${date.getUTCFullYear()}年`;
  return `${year}${date.getUTCMonth() + 1}月${date.getUTCDate()}日 周${"日一二三四五六"[date.getUTCDay()]} ${iso.slice(11, 16)}`;
}

function outcome({ state, run }) {
  return run ? link("", ["runs", run], stateBadge(FIRINGS, state)) : stateBadge(FIRINGS, state);
}

function everydayTools(schedule, refresh, size = "") {
  const tool = (text, work, done) => button(`button ${size}`, () => attempt(() => work().then(refresh), done), text);
  const runNow = async () => {
    const note = element("p", "", `现在就做一次「${schedule.description}」。原定的时间不变。`);
    await dialog("立即运行？", note, { label: "运行", submit: async () => go("runs", (await post(`${path(schedule)}/runs`)).id) });
  };
  return [
    schedule.state === "active" && tool("暂停", () => change(schedule, { paused: true }), "已暂停。"),
    ["paused", "orphaned", "deleted"].includes(schedule.state) && tool("恢复", () => change(schedule, { paused: false }), "已恢复。"),
    !["approving", "deleted"].includes(schedule.state) && button(`button ${size}`, runNow, "立即运行"),
  ];
}

function changingTools(schedule, refresh) {
  const retime = async () => {
    const when = input("text", { value: schedule.when.replace(/^crontab /, ""), required: true });
    const content = field("什么时候", when, "比如 每个工作日早上八点半、每月1号9点；也可以写 crontab。");
    if (await dialog("改时间", content, { submit: () => change(schedule, { when: when.value }) })) refresh();
  };
  const handOver = async () => {
    const owner = select([["", "请选择"], ...(await get("/api/editor/palette")).names.contact.filter((name) => name !== schedule.owner)]);
    const content = field("交给谁", Object.assign(owner, { required: true }), "以后按这个人的权限运行，出了问题也找这个人。");
    if (await dialog("转交", content, { submit: () => change(schedule, { owner: owner.value }) })) refresh();
  };
  const drop = async () => {
    const note = element("p", "", `「${schedule.description}」以后不会再自动运行。`);
    if (await dialog("删除这个定时任务？", note, { label: "删除", isDangerous: true, submit: () => remove(path(schedule)) })) go("schedules");
  };
  if (schedule.file || schedule.state === "deleted") return [];
  return [button("button", retime, "改时间"), me.role === "admin" && button("button", () => attempt(handOver), "转交"), button("button danger", drop, "删除")];
}

function one(schedule, refresh) {
  const about = facts([
    ["状态", stateBadge(STANDINGS, schedule.state)],
    ["时间", schedule.when],
    ["负责人", schedule.owner ?? "管理员"],
    ["规则", schedule.rule && link("", ["rules", schedule.rule, "verdicts"], "看它的判定记录")],
    ["文件", schedule.file && `${schedule.file}（时间和负责人要在这个文件里改）`],
    ["接下来", schedule.next.map(localTime).join("\n")],
  ]);
  const rows = schedule.firings.map((firing) => [localTime(firing.due), outcome(firing), firing.note]);
  return [
    link("crumb", ["schedules"], "‹ 全部定时任务"),
    heading(schedule.description, `编号 ${schedule.id}`, ...everydayTools(schedule, refresh), ...changingTools(schedule, refresh)),
    schedule.awaits_approval && element("p", "notice warn", "它（或对它的修改）要等审批人批准后才生效。"),
    schedule.state === "orphaned" && element("p", "notice bad", "负责人已经没有权限做这件事，所以停下了。请管理员转交给别人。"),
    element("div", "halves", card("安排", about), card("最近几次", rows.length ? table(["原定时间", "结果", "说明"], rows) : empty("还没有运行过"))),
  ];
}

function all({ schedules, next }, refresh, after) {
  const rows = schedules.map((schedule) => [
    [link("", ["schedules", schedule.id], schedule.description), element("small", "", schedule.owner ?? "管理员")],
    schedule.when,
    schedule.next.length ? [localTime(schedule.next[0]), ...schedule.next.slice(1, 3).map((each) => element("small", "", localTime(each)))] : stateBadge(STANDINGS, schedule.state),
    schedule.last && [outcome(schedule.last), element("small", "", localTime(schedule.last.due))],
    actions(...everydayTools(schedule, refresh, "small")),
  ]);
  const none = empty("还没有定时任务", "比如说：“每个工作日早上八点半把前一天的销售数据按渠道汇总发到运营群”。");
  return [
    heading("定时任务", "到点自动去做。要新建，在聊天里说一句就行。"),
    card("", rows.length ? table(["做什么", "时间", "接下来", "上一次", ""], rows) : none),
    actions(after && link("button", ["schedules"], "回到开头"), next && link("button", ["schedules", "after", next], "下一页")),
  ];
}

export async function show(container, [id, after], signal) {
  const isList = !id || id === "after";
  const load = () => (isList ? get("/api/schedules", { after }) : get(path({ id })));
  const draw = (data) => container.replaceChildren(...(isList ? all : one)(data, () => refresh(), after).filter(Boolean));
  container.classList.add("schedules");
  const refresh = await live(signal, load, draw);
}
