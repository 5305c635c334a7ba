// One message: its text, files and buttons.

import { blob } from "./api.js";
import { avatar, botAvatar, button, element, time } from "./dom.js";
import { fileView } from "./files.js";
import { quote } from "./quote.js";
import { choose, person, state } from "./state.js";

const APPROVE = "批准";
const MAX_APPROVERS_OFFERED = 3;

/** Whom to switch to, if the current person cannot approve. Only a hint: the bot decides who may. */
function approversToOffer({ text, buttons }) {
  if (!buttons.some(({ label }) => label === APPROVE)) return [];
  const able = state.directory.people.filter(({ name, role }) => role !== "member" && !text.startsWith(`${name}申请`));
  return able.includes(person()) ? [] : able.slice(0, MAX_APPROVERS_OFFERED);
}

/** Adds what depends on who is looking. */
export function asSeen(message) {
  return { ...message, isMine: message.sender === person()?.id, approvers: approversToOffer(message) };
}

function switchHint(approvers) {
  const links = approvers.map(({ id, name }) => button("link", () => choose("person", id), `切换到${name}`));
  return element("p", "hint", element("span", "", "需要申请人以外的审批人处理："), ...links);
}

export function messageView(message, onClick) {
  const { from_bot: isBot, name, text, link, files, buttons, approvers } = message;
  const choices = buttons.map(({ label, value }) =>
    button(label === APPROVE ? "button primary" : "button choice", () => onClick(value), label),
  );
  const bubble = element(
    "div",
    "bubble",
    text && element("p", "text", link ? text.replace(link, "").trim() : text),
    link && Object.assign(element("a", "link", "打开控制台"), { href: link, target: "_blank", rel: "noopener" }),
    ...files.map((file) => fileView(file, blob)),
    choices.length && element("div", "choices", ...choices),
    approvers.length && switchHint(approvers),
  );
  const quoting = isBot && person() && button("quote", () => quote(message), "引用");
  const body = element("div", "body", element("small", "", name, " ", time(message.at), quoting), bubble);
  const side = isBot ? "from-bot" : message.isMine ? "mine" : "";
  return Object.assign(element("article", `message ${side}`, isBot ? botAvatar() : avatar(name), body), { tabIndex: -1 });
}
