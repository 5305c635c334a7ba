// One request to the coordinator, with a time limit and one kind of error.

export const ANSWER_SECONDS = 15;

export class ApiError extends Error {
  /** The status is 0 when no answer came. */
  constructor(status, message, answer = {}) {
    super(message);
    this.status = status;
    this.answer = answer;
  }
}

export function bearer(token) {
  // fetch() refuses other characters in a header, which would look like a lost connection.
  if (!/^[ -~]+$/.test(token)) throw new ApiError(401, "令牌不对。");
  return { Authorization: `Bearer ${token}` };
}

export async function request(path, { seconds = ANSWER_SECONDS, read = "json", signal, ...options } = {}) {
  const controller = new AbortController();
  const abort = () => controller.abort();
  const timer = setTimeout(abort, seconds * 1000);
  signal?.addEventListener("abort", abort);
  try {
    const response = await fetch(path, { ...options, cache: "no-store", signal: controller.signal });
    if (response.ok) return await response[read]();
    // A proxy's error page is not JSON.
    const answer = await response.json().catch(() => ({}));
    throw new ApiError(response.status, answer.error ?? `服务器返回了 ${response.status}。`, answer);
  } catch (error) {
    throw error instanceof ApiError ? error : new ApiError(0, "连不上照办。");
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}
