// Who is speaking, in which chat, and what has been read. Each tab can be a different person.

export const state = {
  directory: { people: [], groups: [], examples: [] },
  /** Of the open chat; null until they have loaded. */
  messages: null,
  /** Null anywhere but in the demo. */
  mails: null,
  /** The time of each chat's newest message. */
  newest: new Map(),
};

export const changes = new EventTarget();

export function person() {
  const { people } = state.directory;
  const chosen = people.find(({ id }) => id === sessionStorage.getItem("person"));
  return chosen ?? people.find(({ role }) => role === "member") ?? people[0];
}

export function chats() {
  const direct = person() ? [{ id: `@${person().id}`, name: "和照办单聊", isDirect: true }] : [];
  return [...state.directory.groups, ...direct];
}

export function chat() {
  const chosen = sessionStorage.getItem("chat");
  return chats().find(({ id, isDirect }) => (isDirect ? chosen?.startsWith("@") : id === chosen)) ?? chats()[0];
}

/** `what` is "person" or "chat". */
export function choose(what, id) {
  const before = chat().id;
  sessionStorage.setItem(what, id);
  if (chat().id !== before) state.messages = null;
  changes.dispatchEvent(new Event("choice"));
}

export function isAnswerDue() {
  const last = state.messages?.at(-1);
  return Boolean(last) && (!last.from_bot || last.text.startsWith("收到，正在办"));
}

export function markRead(id, at) {
  state.newest.set(id, at);
  localStorage.setItem(`read ${id}`, at);
}

export function isUnread(id) {
  const at = state.newest.get(id);
  return Boolean(at) && id !== chat().id && at !== localStorage.getItem(`read ${id}`);
}
