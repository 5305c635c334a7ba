// The HTTP API, as whoever has signed in.

import { request } from "/page/http.js";

export { ApiError } from "/page/http.js";

/** `person` is null for the admin token. */
export const me = { person: null, role: "member", csrf: "", timezone: undefined };

export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

async function call(path, options) {
  try {
    return await request(path, options);
  } catch (error) {
    // A fresh page asks for another session, or offers what their new role may do.
    const isDemoted = error.status === 403 && (await request("/api/session")).role !== me.role;
    if (error.status === 401 || isDemoted) location.reload();
    throw error;
  }
}

export const get = (path, query, options) => call(withQuery(path, query), options);

export function send(method, path, body, options) {
  const headers = { "Content-Type": "application/json", "X-CSRF-Token": me.csrf };
  return call(path, { ...options, method, headers, body: JSON.stringify(body) });
}

export const post = (path, body = {}, options) => send("POST", path, body, options);
export const put = (path, body, options) => send("PUT", path, body, options);
export const remove = (path, options) => send("DELETE", path, undefined, options);
