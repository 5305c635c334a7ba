// A dry run: what it is tried with, and what each step would do.

import { badge, button, element, facts, link } from "../ui.js";
import { periodName, skillTitle, valueName } from "../words.js";
import { labelOf } from "./inspector.js";

const STATES = {
  done: ["已试过", "good"],
  would: ["正式运行时会做", "busy"],
  skipped: ["会跳过", ""],
  unknown: ["要看前面的实际结果", ""],
  failed: ["会出错", "bad"],
  unreached: ["没有走到", ""],
};

const filter = (text) => text.replace(/": \[/g, "：").replace(/\], /g, "；").replace(/", "/g, "、").replace(/["[\]{}]/g, "");
const WORDINGS = { period: periodName, where: filter, choice: valueName, boolean: valueName };

function entry(sheet, step) {
  const spec = sheet.spec(step.skill);
  const [word, tone] = STATES[step.state];
  const params = Object.entries(step.params).map(([name, text]) => {
    const param = spec.params.find((each) => each.name === name) ?? { name };
    return [labelOf(param), WORDINGS[param.kind]?.(text) ?? text];
  });
  const record = step.run && Object.assign(link("quiet", ["runs", step.run], "详情"), { target: "_blank" });
  return element(
    "li",
    `tight ${tone}`,
    element("div", "actions", element("strong", "", skillTitle(spec)), badge(word, tone), element("span", "grow"), record),
    params.length && facts(params),
    ...step.notes.map((note) => element("p", "notice warn", note)),
    step.text && element("p", `notice ${step.state === "failed" ? "bad" : "tried"}`, step.text),
    ...step.files.map((name) => element("small", "", `文件：${name}`)),
  );
}

/** A dialog that stays open, for work that is done again and again with `form` changed. `work()` gives what to show. */
export function workshop(title, note, form, label, work) {
  const result = Object.assign(element("div", "tight"), { ariaLive: "polite" });
  const run = async () => {
    again.disabled = true;
    result.replaceChildren(element("p", "quiet", "请稍等…"));
    result.replaceChildren(await work().catch((error) => element("p", "notice bad", error.message)));
    again.disabled = false;
  };
  const again = button("button primary", run, label);
  const head = element("div", "inspector-head", element("h2", "grow", title), button("button small", () => box.close(), "关闭"));
  const box = Object.assign(element("dialog", "workshop", element("div", "form", head, element("small", "", note), form, element("div", "actions", again), result)), { ariaLabel: title });
  box.onclose = () => box.remove();
  document.getElementById("view").append(box);
  box.showModal();
  if (!form) run();
}

/** `run(options)` gives {steps, note}. */
export function showTrial(sheet, form, run) {
  workshop("试运行", "只读的步骤会真的执行；发消息、发邮件、改数据的步骤只演示，不会执行。", form, "开始试运行", async () => {
    const { steps, note } = await run({ seconds: 90 });
    return element("div", "tight", note && element("p", "notice", note), element("ol", "trial", ...steps.map((step) => entry(sheet, step))));
  });
}
