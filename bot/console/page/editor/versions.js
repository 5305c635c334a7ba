// The versions of a workflow or a rule, what each changed, and the way back to one.

import { get, post, put } from "../api.js";
import { badge, button, card, dialog, element, empty, toast, when } from "../ui.js";

const TONES = { "+": "added", "-": "removed", "@": "gap" };

/** The lines that change from one text to the other, once the server has worked them out. */
export function difference(old, text) {
  const node = element("pre", "difference", "…");
  const line = (each) => element("div", TONES[each[0]] ?? "", each[0] === "@" ? "⋯" : `${each[0]} ${each.slice(1)}`);
  post("/api/editor/difference", { old, text }).then(
    ({ lines }) => node.replaceChildren(...(lines.length ? lines.map(line) : ["内容相同。"])),
    (error) => node.replaceChildren(error.message),
  );
  return node;
}

export async function showVersions(container, sheet, path, reopen) {
  const [{ versions }, file] = await Promise.all([get(`${path}/versions`), get(path)]);

  async function rollBack({ number, text }) {
    const note = element("p", "", `它会作为新的一版马上生效，现在这一版仍然保留。${sheet.isChanged ? "你还没有发布的修改会丢掉。" : ""}`);
    const submit = () => put(path, { text, base: file.base });
    if (!(await dialog(`回滚到第 ${number} 版？`, element("div", "tight", note, difference(file.text, text)), { label: "回滚", submit }))) return;
    toast(`已回滚到第 ${number} 版的内容。`);
    reopen();
  }

  const entries = versions.map((version, index) => {
    const isCurrent = index === 0 && version.text === file.text;
    const changes = element("details", "", element("summary", "", versions[index + 1] ? "改了什么" : "内容"));
    changes.addEventListener("toggle", () => changes.append(difference(versions[index + 1]?.text ?? "", version.text)), { once: true });
    const who = element("span", "quiet", version.person ?? "改文件或用管理员令牌");
    const tool = isCurrent ? badge("正在使用", "good") : button("button small", () => rollBack(version), "回滚到这一版");
    return element("div", "version", element("div", "actions", element("strong", "", `第 ${version.number} 版`), when(version.at), who, element("span", "grow"), tool), changes);
  });
  container.append(card("", ...(entries.length ? entries : [empty("还没有版本")])));
}
