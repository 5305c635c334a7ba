// The token comes from the link that the demo prints, or is typed in.

import { $ } from "./dom.js";

export function takeTokenFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return false;
  localStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname);
  return true;
}

export function askForToken() {
  $("login-error").textContent = localStorage.getItem("token") === null ? "" : "令牌不对，请重新输入。";
  $("app").hidden = $("connection").hidden = true;
  $("login").hidden = false;
  $("token").focus();
  $("token").select();
  return new Promise((resolve) => {
    $("login").onsubmit = (event) => {
      event.preventDefault();
      localStorage.setItem("token", $("token").value.trim());
      resolve();
    };
  });
}
