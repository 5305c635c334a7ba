// The chats and the people to choose from, and the heading that names the choice.

import { $, avatar, botAvatar, button, decoration, element, showList } from "./dom.js";
import { closeDrawer } from "./drawers.js";
import { chat, chats, choose, isUnread, person, state } from "./state.js";

const ROLES = { member: "成员", approver: "审批人", admin: "管理员" };

function row(what, { id, name, isCurrent }, picture, note) {
  const pick = () => {
    closeDrawer();
    choose(what, id);
  };
  const node = button("row", pick, picture, element("span", "grow", name), note);
  node.setAttribute("aria-current", isCurrent);
  return node;
}

function chatRow(each) {
  const picture = each.isDirect ? botAvatar() : decoration("avatar group", "群");
  return row("chat", each, picture, each.isUnread && element("span", "tag unread", "新消息"));
}

const personRow = (each) => row("person", each, avatar(each.name), element("span", `tag ${each.role}`, ROLES[each.role]));

export function showSidebar() {
  const me = person();
  const listed = chats().map((each) => ({ ...each, isCurrent: each.id === chat().id, isUnread: isUnread(each.id) }));
  const people = state.directory.people.map((each) => ({ ...each, isCurrent: each === me }));
  showList($("chats"), listed, chatRow);
  showList($("people"), people, personRow);
  const hasUnread = listed.some((each) => each.isUnread);
  $("any-unread").hidden = !hasUnread;
  $("open-sidebar").setAttribute("aria-label", hasUnread ? "会话和身份，有新消息" : "会话和身份");
  $("chat-name").textContent = chat()?.name ?? "照办";
  $("speaker").textContent = me ? `你现在是${me.name}（${ROLES[me.role]}）` : "";
}
