// The audit log: who did what, and when.

import { get, me, withQuery } from "./api.js";
import { pagedList, searchBox, tabs } from "./paging.js";
import { actions, badge, element, heading, input, link, table, when } from "./ui.js";

const TONES = [[/\.(failed|timeout|blocked|refused)$/, "bad"], [/\.(asked|unknown|retrying)$/, "warn"], [/\.(decided|requested)$/, "busy"], [/^run\.completed$/, "good"]];

function row({ at, person, event, what, subject, detail, run, limited }) {
  const about = [subject && element("span", "", subject), limited ? element("small", "", "内容有权限限制") : detail && element("span", `text clamp ${subject ? "quiet" : ""}`, detail)];
  const tone = TONES.find(([pattern]) => pattern.test(event))?.[1];
  return [when(at, { seconds: true }), person ?? "", badge(what, tone), about, run && link("", ["runs", run], element("code", "", run.slice(-6)))];
}

export async function show(container, _parts, signal) {
  const wanted = () => ({ q: search.value, by: by.value, since: since.value, until: until.value });
  const list = pagedList(signal, {
    size: 50,
    load: async (before, limit) => {
      const { entries, next, reached } = await get("/api/audit", { ...wanted(), before, limit });
      return { items: entries, next, note: reached && element("span", "", "已经找到 ", when(reached)) };
    },
    draw: (entries) => table(["时间", "谁", "做了什么", "详情", "任务"], entries.map(row)),
    nothing: () => ["没有符合的记录"],
  });
  list.node.classList.add("audit");
  const download = element("a", "button", "导出 CSV");
  const restart = () => {
    download.href = withQuery("/api/audit/export", wanted());
    return list.restart();
  };
  const search = searchBox("搜索人、内容或任务编号", restart);
  const by = tabs([["anyone", "全部"], ["people", "人的操作"]], "anyone", restart);
  const [since, until] = ["从哪天", "到哪天"].map((ariaLabel) => input("date", { ariaLabel, min: "2000-01-01", max: "2100-01-01", onchange: ({ target }) => target.validity.valid && restart() }));
  container.append(heading("审计日志", me.role === "admin" ? "谁在什么时候做了什么。" : "你的任务和操作。", download), actions(search, element("div", "range", since, "至", until), by), list.node);
  await restart();
}
