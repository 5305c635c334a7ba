// The coordinator's HTTP API.

export const HISTORY_LIMIT = 200;

const WAIT_SECONDS = 25;
const ANSWER_SECONDS = 15;
const TRANSFER_SECONDS = 600;

export class ApiError extends Error {
  /** The status is 0 when no answer came. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function call(path, { seconds = ANSWER_SECONDS, read = "json", signal, ...options } = {}) {
  const token = localStorage.getItem("token") ?? "";
  // fetch() refuses other characters in a header, which would look like a lost connection.
  if (!/^[ -~]+$/.test(token)) throw new ApiError(401, "令牌不对。");
  const controller = new AbortController();
  const abort = () => controller.abort();
  const timer = setTimeout(abort, seconds * 1000);
  signal?.addEventListener("abort", abort);
  try {
    const headers = { Authorization: `Bearer ${token}` };
    const response = await fetch(path, { ...options, headers, cache: "no-store", signal: controller.signal });
    if (response.ok) return await response[read]();
    // A proxy's error page is not JSON.
    const { error } = await response.json().catch(() => ({}));
    throw new ApiError(response.status, error ?? `服务器返回了 ${response.status}。`);
  } catch (error) {
    throw error instanceof ApiError ? error : new ApiError(0, "连不上照办。");
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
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
