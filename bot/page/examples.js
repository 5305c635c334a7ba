// Sentences to click.

import { fillIn, send } from "./composer.js";
import { $, button, decoration, element, showList } from "./dom.js";
import { closeDrawer } from "./drawers.js";
import { chat, isAnswerDue, state } from "./state.js";

const TOUR = [
  { text: "把上周的销售数据整理成报表发给财务", note: "取数、做报表、发邮件" },
  { text: "直接发给李总吧", note: "接着上一句说，不用重做" },
  { text: "把上周的数据整理一下", note: "没说清楚，它会问你" },
  { text: "把上周的销售报表发给财物", note: "有错别字，先确认再办" },
  { text: "把今天的报表删掉", note: "删除要由别人批准" },
  { text: "每个工作日早上八点半把前一天的销售按渠道汇总发到运营群", note: "定时办，节假日和调休都算得对" },
  { text: "如果哪个渠道销售额低于1万就提醒我", note: "设规则前，先拿过去 30 天试一遍" },
  { text: "现在执行定时任务 2", note: "查一遍库存，不够的由规则来提醒" },
  { text: "登录控制台", note: "链接在单聊里，能看到每件事的每一步" },
];

const isDemo = () => state.mails !== null;

function use(text) {
  closeDrawer();
  // Outside the demo an example would mail real people, so it is only offered for editing.
  if (isDemo()) send(text);
  else fillIn(text);
}

function step({ text, note, number, isDone, isNext }) {
  const words = element("span", "grow", text, element("small", "", note));
  const node = button(`row step ${isDone ? "done" : ""}`, () => use(text), decoration("number", isDone ? "✓" : number), words);
  if (isNext) node.setAttribute("aria-current", "step");
  return node;
}

const suggestion = (text) => button("button", () => use(text), element("b", "", "试试"), text);

export function showExamples() {
  const messages = state.messages ?? [];
  const isSaid = (text) => messages.some((message) => !message.from_bot && message.text === text);
  const tour = isDemo() ? TOUR : [];
  const next = tour.find(({ text }) => !isSaid(text));
  const steps = tour.map((each, index) => ({ ...each, number: index + 1, isDone: isSaid(each.text), isNext: each === next }));
  const examples = state.directory.examples.filter((text) => !tour.some((each) => each.text === text));
  $("tour").hidden = !isDemo();
  showList($("steps"), steps, step);
  showList($("examples"), examples, (text) => button("row", () => use(text), text));

  // The next sentence waits until the bot has answered, and until its own question has been answered.
  const isFree = state.messages && !isAnswerDue() && !messages.at(-1)?.buttons.length && !chat().isDirect;
  const suggested = next?.text ?? (messages.length ? null : examples[0]);
  showList($("suggestion"), isFree && suggested ? [suggested] : [], suggestion);
}
