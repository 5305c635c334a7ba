// What a rule made of each event, and what a changed rule would have made of them.

import { get, me, post } from "../api.js";
import { actions, attempt, badge, button, card, dialog, element, empty, field, link, live, select, table, toast, when } from "../ui.js";
import { STATES } from "../words.js";
import { gist } from "./events.js";
import { workshop } from "./trial.js";

const OUTCOMES = { matched: ["命中", "good"], held: ["命中，被限流", "warn"], error: ["条件出错", "bad"], undecided: ["等待判断", "warn"], unmatched: ["判断为否", ""] };
const ACTIONS = { behind: ["排队中", "busy"], unjudged: ["等待判断", "busy"], judging: ["判断中", "busy"], unsure: ["等人判断", "warn"], asking: ["等人判断", "warn"], done: ["已结束", ""], refused: ["被拒绝", "bad"], dropped: ["已放弃", ""] };

function action({ state, run, run_state: runState, detail }) {
  const isRun = runState && ["running", "done"].includes(state);
  const shown = badge(...(isRun ? STATES[runState] : (ACTIONS[state] ?? STATES[state])));
  return [run ? link("", ["runs", run], shown) : shown, element("small", "", detail)];
}

function row(verdict, judge) {
  const { event, outcome, confidence, inputs } = verdict;
  const asked = inputs.judgements?.at(-1);
  const whole = element("details", "", element("summary", "", gist(event.payload) || "内容"), element("pre", "", JSON.stringify({ payload: event.payload, ...inputs }, null, 2)));
  const isOpen = outcome === "undecided" && asked;
  const notes = [`第 ${verdict.version} 版`, confidence !== null && confidence < 1 && `把握 ${Math.round(confidence * 100)}%`].filter(Boolean);
  return [
    when(event.time, { seconds: true }),
    event.is_hidden ? element("span", "quiet", "有权限限制") : [event.object, whole],
    [badge(...OUTCOMES[outcome]), element("small", "", notes.join(" · ")), element("small", "", verdict.detail || asked?.question)],
    isOpen ? actions(button("button small", () => judge(event, true), "是"), button("button small", () => judge(event, false), "不是")) : verdict.action && action(verdict.action),
  ];
}

export async function showVerdicts(container, name, signal) {
  const path = `/api/rules/${encodeURIComponent(name)}`;
  const query = {};
  const list = element("div", "");
  const ask = (change) => refresh(Object.assign(query, { before: undefined }, change));
  const judge = (event, answer) => attempt(() => post(`${path}/verdicts/${event.number}`, { answer }).then(refresh));
  const filter = select([["", "全部结果"], ...Object.entries(OUTCOMES).map(([key, [word]]) => [key, word])]);
  const replay = () => {
    const note = element("p", "", "最近 30 天里被限流、条件出错或被拒绝的事件，会按现在的规则重新判定，命中的会真的执行。一次最多 100 条，从最早的开始。");
    dialog("补做没处理的事件？", note, { label: "补做", submit: async () => refresh(toast(`重新判定了 ${(await post(`${path}/replay`)).events} 条。`)) });
  };
  Object.assign(filter, { ariaLabel: "判定结果", onchange: () => ask({ outcome: filter.value }) });
  container.append(card("", element("div", "actions spread", filter, me.role === "admin" && button("button", replay, "补做…")), list));
  const draw = ({ verdicts, next }) =>
    list.replaceChildren(
      verdicts.length ? table(["时间", "事件", "判定", "执行"], verdicts.map((each) => row(each, judge))) : empty("还没有记录", "有事件命中或出错时，会记在这里。"),
      actions(query.before && button("button", () => ask({}), "回到最新"), next && button("button", () => ask({ before: next }), "更早的")),
    );
  const refresh = await live(signal, () => get(`${path}/verdicts`, query), draw);
}

export function showBacktest(sheet) {
  const days = select([["7", "最近 7 天"], ["30", "最近 30 天"], ["90", "最近 90 天"], ["365", "最近一年"]], "30");
  workshop("回测", "拿存下来的事件，按现在编辑的样子重新判定一遍。不会执行任何步骤。", field("用哪段时间的事件", days), "开始回测", async () => {
    const result = await post("/api/rules/backtest", { text: await sheet.written(), days: Number(days.value), limit: 20_000 }, { seconds: 120 });
    const figure = (number, label) => element("div", "tally", element("strong", "", String(number)), element("small", "", label));
    const decision = (each) => (each ? [badge(...OUTCOMES[each.outcome]), each.rule !== result.rule && element("small", "", each.rule)] : "不处理");
    const rows = result.differences.toReversed().map((each) => [when(each.time), each.object, decision(each.now), decision(each.would)]);
    const notes = ["held", "error", "undecided"].filter((key) => result.would[key]).map((key) => `${OUTCOMES[key][0]} ${result.would[key]} 条`);
    return element(
      "div",
      "tight",
      element("div", "tallies", figure(result.events, result.is_partial ? "条事件（只看了最新的）" : "条事件"), figure(result.now.matched, "现在命中"), figure(result.would.matched, "改后命中"), figure(result.different, "条不一样")),
      notes.length && element("p", "notice warn", `改后还有：${notes.join("；")}。`),
      rows.length && table(["时间", "对象", "现在", "改后"], rows),
    );
  });
}
