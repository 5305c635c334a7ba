// The coordinator's HTTP API.

import { ANSWER_SECONDS, bearer, request } from "./http.js";

export { ApiError } from "./http.js";

export const HISTORY_LIMIT = 200;

const WAIT_SECONDS = 25;
const TRANSFER_SECONDS = 600;

async function call(path, options) {
  return request(path, { ...options, headers: bearer(localStorage.getItem("token") ?? "") });
}

const inChat = (chat, rest) => `/api/chats/${encodeURIComponent(chat)}/${rest}`;

export const directory = () => call("/api/directory");

export const blob = (url) => call(url, { read: "blob", seconds: TRANSFER_SECONDS });

/** Answers once any chat has changed since `version`, or after a while. */
export function history(chat, version, signal) {
  const query = new URLSearchParams({ limit: HISTORY_LIMIT, version, wait: WAIT_SECONDS });
  return call(inChat(chat, `messages?${query}`), { signal, seconds: WAIT_SECONDS + ANSWER_SECONDS });
}

export const newest = async (chat) => (await call(inChat(chat, "messages?limit=1"))).messages[0];

/** Null anywhere but in the demo. */
export async function mails() {
  try {
    return (await call("/api/demo/mails")).mails;
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

export function say(chat, fields, file) {
  const path = inChat(chat, "messages");
  if (!file) return call(path, { method: "POST", body: JSON.stringify(fields) });
  const body = new FormData();
  for (const [name, value] of Object.entries({ ...fields, file })) body.append(name, value);
  return call(path, { method: "POST", body, seconds: TRANSFER_SECONDS });
}

export function click(chat, sender, value) {
  return call(inChat(chat, "clicks"), { method: "POST", body: JSON.stringify({ sender, value }) });
}
