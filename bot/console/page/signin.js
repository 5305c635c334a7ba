// A one-time link or the admin token becomes a session cookie.

import { $ } from "/page/dom.js";
import { bearer, request } from "/page/http.js";

const PATH = "/api/session";

function start(body, token) {
  const headers = { "Content-Type": "application/json", ...(token !== undefined && bearer(token)) };
  return request(PATH, { method: "POST", headers, body: JSON.stringify(body) });
}

/** A link is used up only by a press of the button, which a preview or a scanner does not make. */
function ask(link, problem = "") {
  $("login-hint").textContent = link ? "这个链接只能用一次。点下面的按钮登录。" : "对照办说「登录」，它会私下发给你一个登录链接。";
  $("login-error").textContent = problem;
  $("by-token").hidden = Boolean(link);
  $("by-token").ontoggle = () => ($("enter").hidden = !link && !$("by-token").open);
  $("by-token").ontoggle();
  $("login").hidden = false;
  return new Promise((resolve) => ($("login").onsubmit = (event) => resolve(event.preventDefault())))
    .then(() => (link ? start({ link }) : start({}, $("token").value.trim())))
    .catch((error) => ask(error.status === 401 ? null : link, error.message));
}

export const isSignInLink = () => /^#(login=|chat$)/.test(location.hash);

export async function signIn() {
  const link = new URLSearchParams(location.hash.slice(1)).get("login");
  const isFromChat = location.hash === "#chat";
  if (isSignInLink()) history.replaceState(null, "", location.pathname);
  if (link) return ask(link);
  try {
    return await request(PATH);
  } catch (error) {
    if (error.status !== 401) return ask(null, error.message);
    // The chat page keeps the admin token.
    const token = isFromChat && localStorage.getItem("token");
    return token ? start({}, token).catch(() => ask()) : ask();
  }
}
