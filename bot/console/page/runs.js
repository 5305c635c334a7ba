// The list of runs, and retrying many at once.

import { get, post } from "./api.js";
import { readingOf, sourceOf, stateBadge, titleOf, whyOf } from "./labels.js";
import { pagedList, searchBox, tabs } from "./paging.js";
import { actions, button, dialog, element, heading, input, link, toast, when } from "./ui.js";

const MOST_AT_ONCE = 200;
const FILTERS = [["", "全部"], ["running", "进行中"], ["waiting", "等人处理"], ["failed", "失败"], ["completed", "已完成"], ["cancelled", "已取消"]];

const mayHaveFailed = (run) => run.state === "failed" || run.state === "waiting";

async function replay(ids) {
  const [retried, refused] = [[], {}];
  const submit = async () => {
    for (let start = 0; start < ids.length; start += MOST_AT_ONCE) {
      const outcome = await post("/api/replays", { runs: ids.slice(start, start + MOST_AT_ONCE) });
      retried.push(...outcome.retried);
      Object.assign(refused, outcome.refused);
    }
  };
  const note = element("p", "", "每件都从失败的那一步接着做，做完的步骤不会再做。不能确定是否已经生效的步骤不会重试，要逐个核实。");
  if (!(await dialog(`重试这 ${ids.length} 件？`, note, { label: "重试", submit }))) return null;
  toast(`已重试 ${retried.length} 件${retried.length < ids.length ? `，${ids.length - retried.length} 件没有重试` : ""}`);
  return refused;
}

export async function show(container, [first, second], signal) {
  if (first && first !== "state") return (await import("./run.js")).show(container, first, second, signal);
  const chosen = new Set();
  let [shown, refused] = [[], {}];

  const all = input("checkbox");
  const everything = element("label", "actions", all, "全选");
  const retry = button("button primary", async () => {
    const outcome = await replay([...chosen]);
    if (outcome) restart(outcome);
  });
  function showChoice() {
    const able = shown.filter(mayHaveFailed);
    everything.hidden = retry.hidden = !able.length;
    all.checked = able.length > 0 && chosen.size === able.length;
    Object.assign(retry, { disabled: !chosen.size, textContent: chosen.size ? `重试选中的 ${chosen.size} 件` : "批量重试" });
    for (const box of list.node.querySelectorAll("input")) box.checked = chosen.has(box.value);
  }
  all.onchange = () => {
    for (const run of shown.filter(mayHaveFailed)) chosen[all.checked ? "add" : "delete"](run.id);
    showChoice();
  };

  function row(run) {
    const box = input("checkbox", { value: run.id, ariaLabel: `选择：${titleOf(run)}`, checked: chosen.has(run.id), disabled: !mayHaveFailed(run) });
    box.onchange = () => showChoice(chosen[box.checked ? "add" : "delete"](run.id));
    const words = element("span", "grow", element("b", "clamp", titleOf(run)), whyOf(run) || readingOf(run), refused[run.id] && element("span", "error", `没有重试：${refused[run.id]}`));
    const about = element("span", "about", element("small", "", sourceOf(run)), when(run.created_at), stateBadge(run.state));
    return element("div", "pick", box, link("item", ["runs", run.id], words, about));
  }

  const list = pagedList(signal, {
    size: 30,
    load: async (before, limit) => {
      const { runs, ...rest } = await get("/api/runs", { before, limit, state: state.value, q: search.value });
      return { items: runs, ...rest };
    },
    draw: (runs) => {
      shown = runs;
      showChoice();
      return element("div", "items", ...runs.map(row));
    },
    nothing: () => (search.value || state.value ? ["没有符合的任务"] : ["还没有任务", "在聊天里交给照办的事，都会记在这里。"]),
  });
  function restart(reasons = {}) {
    [shown, refused] = [[], reasons];
    chosen.clear();
    showChoice();
    return list.restart();
  }
  const search = searchBox("搜索说过的话、发起人或编号", () => restart());
  const state = tabs(FILTERS, second ?? "", () => {
    history.replaceState(null, "", state.value ? `#/runs/state/${state.value}` : "#/runs");
    restart();
  });
  container.append(heading("任务", "", everything, retry, button("button", () => restart(), "刷新")), actions(search, state), list.node);
  await restart();
}
