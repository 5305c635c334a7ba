// The machines that do the work.

import { get, remove } from "./api.js";
import { badge, button, card, dialog, element, empty, facts, heading, live } from "./ui.js";

const STATES = { online: ["在线", "good"], draining: ["正在退出", "warn"], offline: ["离线", "bad"] };

function tile(node, refresh) {
  const skills = Object.keys(node.skills);
  const submit = () => remove(`/api/nodes/${encodeURIComponent(node.name)}`).then(refresh);
  const ask = () => dialog(`移除 ${node.name}？`, element("p", "", "它的令牌会作废。以后要再用它，得重新加入。"), { label: "移除", submit, isDangerous: true });
  const view = card(
    node.name,
    facts([["机器", node.host], ["正在办", node.state !== "offline" && `${node.busy} 件，最多同时 ${node.slots} 件`], ["员工", node.employees.filter((name) => name !== node.name).join("、")]]),
    node.mismatched.length && element("p", "notice warn", `这些技能和主机上的版本不一样，不会派给它：${node.mismatched.join("、")}`),
    skills.length && element("details", "", element("summary", "", `${skills.length} 个技能`), element("pre", "", skills.map((name) => `${name}  ${node.skills[name]}`).join("\n"))),
    node.state === "offline" && button("button small danger", ask, "移除"),
  );
  view.firstChild.append(element("span", "grow"), badge(...STATES[node.state]));
  return view;
}

export async function show(container, _parts, signal) {
  const body = element("div", "tiles");
  container.append(heading("节点", element("span", "", "干活的机器。要加一台，在主机上运行 ", element("code", "", "zhaoban node add 名字"), "。")), body);
  const draw = ({ nodes }) => body.replaceChildren(...(nodes.length ? nodes.map((node) => tile(node, () => refresh())) : [empty("还没有节点加入")]));
  const refresh = await live(signal, () => get("/api/nodes"), draw);
}
