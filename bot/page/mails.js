// The mails that the demo's mail sink has kept.

import { blob } from "./api.js";
import { $, element, showList, time } from "./dom.js";
import { fileView } from "./files.js";
import { state } from "./state.js";

function mailView({ at, to, cc, subject, text, files }) {
  const heading = element("span", "heading", element("b", "grow", to), time(at));
  const summary = element("summary", "", heading, element("small", "", subject));
  const copies = cc && element("p", "quiet", `抄送：${cc}`);
  return element("details", "mail", summary, copies, element("p", "text", text.trim()), ...files.map((file) => fileView(file, blob)));
}

export function showMails() {
  const { mails } = state;
  $("mailbox").hidden = !mails;
  $("mailbox-title").textContent = mails?.length ? `已发邮件（${mails.length}）` : "已发邮件";
  $("open-extras").textContent = mails ? "示例和邮件" : "示例";
  showList($("mails"), mails ?? [], mailView);
}
