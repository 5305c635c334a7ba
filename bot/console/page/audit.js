// The audit log: who did what, and when.

import { get, me, withQuery } from "./api.js";
import { causeName } from "./labels.js";
import { pagedList, searchBox, tabs } from "./paging.js";
import { actions, badge, button, element, heading, input, link, table, when } from "./ui.js";

const TONES = [[/\.(failed|timeout|blocked|refused)$/, "bad"], [/\.(asked|unknown|retrying)$/, "warn"], [/\.(decided|requested)$/, "busy"], [/^run\.completed$/, "good"]];

/** The export keeps the identifiers. */
function subjectOf(event, subject) {
  if (/^(run|schedule)\./.test(event)) return causeName(subject);
  if (event.startsWith("step.")) return element("code", "quiet", subject);
  return subject !== "workspace" && !/\.(asked|closed)$/.test(event) && subject;
}

function row({ at, person, event, what, subject, detail, run, limited }) {
  const name = subjectOf(event, subject);
  const about = [name && element("span", "", name), limited ? element("small", "", "内容有权限限制") : detail && element("span", `text clamp ${name ? "quiet" : ""}`, detail)];
  const tone = TONES.find(([pattern]) => pattern.test(event))?.[1];
  return [when(at, { seconds: true }), person ?? (event.startsWith("session.") ? "管理员令牌" : ""), badge(what, tone), about, run && link("", ["runs", run], element("code", "", run.slice(-6)))];
}

export async function show(container, _parts, signal) {
  const wanted = () => ({ q: search.value, by: by.value, since: since.value, until: until.value });
  const list = pagedList(signal, {
    size: 50,
    load: async (before, limit) => {
      const { entries, ...rest } = await get("/api/audit", { ...wanted(), before, limit });
      return { items: entries, ...rest };
    },
    draw: (entries) => table(["时间", "谁", "做了什么", "详情", "任务"], entries.map(row)),
    nothing: () => (by.value === "people" ? ["人的操作里没有符合的", "", button("button", () => by.lastChild.click(), "在全部记录里找")] : ["没有符合的记录"]),
  });
  list.node.classList.add("audit");
  const download = element("a", "button", "导出 CSV");
  const restart = () => {
    download.href = withQuery("/api/audit/export", wanted());
    return list.restart();
  };
  const search = searchBox("搜索人、内容或任务编号", restart);
  const by = tabs([["people", "人的操作"], ["anyone", "全部记录"]], "people", restart);
  const [since, until] = ["从哪天", "到哪天"].map((ariaLabel) => input("date", { ariaLabel, min: "2000-01-01", max: "2100-01-01", onchange: ({ target }) => target.validity.valid && restart() }));
  container.append(heading("审计日志", me.role === "admin" ? "谁在什么时候做了什么。" : "你的任务和操作。", download), actions(search, element("div", "range", since, "至", until), by), list.node);
  await restart();
}
