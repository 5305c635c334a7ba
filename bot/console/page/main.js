// Signs in, and shows the page that the address names: #/PAGE/PART/PART.

import { $, avatar, button, element } from "/page/dom.js";
import { closeDrawer, setUpDrawers } from "/page/drawers.js";
import { me, remove } from "./api.js";
import { isSignInLink, signIn } from "./signin.js";
import { attempt, empty, icon, link } from "./ui.js";
import { ROLES } from "./words.js";

const PAGES = [
  { name: "overview", title: "总览", module: "./overview.js", icon: "M4 11l8-7 8 7v9h-5v-6H9v6H4z" },
  { name: "runs", title: "任务", module: "./runs.js", icon: "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1" },
  { name: "schedules", title: "定时", module: "./editor/schedules.js", group: "自动化", icon: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7v5l3 2" },
  { name: "workflows", title: "流程", module: "./editor/workflows.js", isForAdmins: true, icon: "M4 4h7v6H4zM13 14h7v6h-7zM7.5 10v7H13" },
  { name: "rules", title: "规则", module: "./editor/rules.js", icon: "M13 3 5 14h6l-1 7 8-11h-6z" },
  { name: "skills", title: "员工和技能", module: "./skills.js", group: "管理", icon: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4.5 20a7.5 6 0 0 1 15 0" },
  { name: "nodes", title: "节点", module: "./nodes.js", isForAdmins: true, icon: "M4 5h16v6H4zM4 13h16v6H4zM7.5 8h.5M7.5 16h.5" },
  { name: "lessons", title: "没听懂的话", module: "./lessons.js", isForAdmins: true, icon: "M4 5h16v11h-9l-4 4v-4H4zM9 10.5h6" },
  { name: "audit", title: "审计日志", module: "./audit.js", icon: "M6 3h9l4 4v14H6zM9.5 12h6M9.5 16h6" },
];

const pages = () => PAGES.filter((page) => !page.isForAdmins || me.role === "admin");

let visit = new AbortController();

function showNavigation(current) {
  const entries = pages().flatMap((page) => {
    const entry = link("row", [page.name], icon(page.icon), page.title);
    entry.onclick = closeDrawer;
    if (page === current) entry.setAttribute("aria-current", "page");
    return page.group ? [element("h2", "", page.group), entry] : [entry];
  });
  $("pages").replaceChildren(...entries);
  document.title = `${current?.title ?? "控制台"} · 照办`;
}

async function route() {
  if (isSignInLink()) return;
  visit.abort();
  const { signal } = (visit = new AbortController());
  const container = element("div", "page");
  $("view").replaceChildren(container);
  $("view").scrollTop = 0;
  try {
    const [name, ...parts] = location.hash.slice(2).split("/").map(decodeURIComponent);
    const page = pages().find((each) => each.name === (name || "overview"));
    showNavigation(page);
    if (!page) return container.append(empty("没有这个页面", "也可能是你没有权限看它。"));
    await (await import(page.module)).show(container, parts, signal);
  } catch (error) {
    container.replaceChildren(empty("打不开这个页面", error.message, button("button", route, "再试一次")));
  }
}

async function signOut() {
  await remove("/api/session");
  location.replace(location.pathname);
}

// A link pasted into this tab changes only the fragment, which loads nothing.
addEventListener("hashchange", () => isSignInLink() && location.reload());
Object.assign(me, await signIn());
const name = me.person ?? "管理员令牌";
const who = element("span", "grow", name, element("small", "", ROLES[me.role]));
$("me").append(avatar(name), who, button("button small", () => attempt(signOut), "退出"));
$("login").remove();
$("app").hidden = false;
setUpDrawers();
addEventListener("hashchange", route);
route();
