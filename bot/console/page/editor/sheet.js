// A workflow or a rule while it is being edited: its text, the draft that the forms change, and its faults.

import { me, post } from "../api.js";

const CHECK_MILLISECONDS = 500;

/** Stands in the draft for what cannot be used yet, and keeps it from being published. */
export const unfinished = (why) => ({ $unfinished: why });

function whyUnfinished(value) {
  if (value === null || typeof value !== "object") return undefined;
  return value.$unfinished ?? Object.values(value).map(whyUnfinished).find(Boolean);
}

export class Sheet extends EventTarget {
  /** `draft` is null while the text is the truth: on the YAML tab, or for a file that the forms cannot show. */
  draft = null;
  faults = [];
  #checks = 0;
  #timer;

  /** `kind` is "workflows" or "rules". `file` is {name, text, base}, and a new one has only its text. */
  constructor(kind, file, palette) {
    super();
    Object.assign(this, { kind, palette, name: file.name, text: file.text, base: file.base ?? null });
    this.key = JSON.stringify(["unpublished", me.person, kind, file.name]);
    this.isChanged = false;
    Object.assign(this, JSON.parse(sessionStorage.getItem(this.key)));
  }

  get steps() {
    return this.draft?.steps ?? [];
  }

  step(id) {
    return this.steps.find((step) => step.id === id);
  }

  spec(skill) {
    return this.palette.skills.find((spec) => spec.name === skill) ?? { name: skill, description: "", params: [], returns: [], json_schema: {} };
  }

  /** The draft as it stands, whichever tab is open. */
  async peek() {
    return this.draft ?? (await post("/api/editor/draft", { text: this.text })).draft;
  }

  async toDraft() {
    this.draft = await this.peek();
  }

  async toText() {
    Object.assign(this, { text: await this.written(), draft: null });
  }

  async written() {
    const [gap] = this.#gaps();
    if (gap) throw new Error(gap.message);
    return this.draft ? (await post("/api/editor/text", { text: this.text, draft: this.draft })).text : this.text;
  }

  #gaps() {
    const { steps = [], ...rest } = this.draft ?? {};
    const gaps = [{ message: whyUnfinished(rest) }, ...steps.map((step) => ({ message: whyUnfinished(step), step: step.id }))];
    return gaps.filter((gap) => gap.message);
  }

  /** After every edit. */
  changed() {
    this.isChanged = true;
    const { text, draft, base, isChanged } = this;
    sessionStorage.setItem(this.key, JSON.stringify({ text, draft, base, isChanged }));
    this.#checks++;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.check(), CHECK_MILLISECONDS);
    this.dispatchEvent(new Event("change"));
  }

  forget() {
    this.isChanged = false;
    clearTimeout(this.#timer);
    sessionStorage.removeItem(this.key);
  }

  async check() {
    clearTimeout(this.#timer);
    const turn = ++this.#checks;
    let faults = this.#gaps();
    try {
      if (!faults.length) ({ faults } = await post(`/api/editor/${this.kind}/check`, { text: await this.written() }));
    } catch (error) {
      faults = [{ message: error.message }];
    }
    if (turn === this.#checks) {
      this.faults = faults;
      this.dispatchEvent(new Event("change"));
    }
    return faults;
  }

  /** The steps that this one waits for, directly or not, in their order. */
  before(step) {
    const ids = new Set(step.after);
    for (const id of ids) this.step(id)?.after.forEach((earlier) => ids.add(earlier));
    return this.steps.filter((each) => ids.has(each.id));
  }

  followers(step) {
    return this.steps.filter((each) => each.after.includes(step.id));
  }

  /** With `isBetween`, the steps that followed `above` follow the new one instead. */
  add(skill, above, isBetween) {
    const stem = skill.split(".").at(-1).slice(0, 60);
    // A deleted step's id may still be in a formula, which must not come to mean another step.
    const used = JSON.stringify(this.draft);
    let id = stem;
    for (let number = 2; this.step(id) || new RegExp(`steps\\W{1,3}${id}\\b`).test(used); number++) id = stem + number;
    for (const follower of above && isBetween ? this.followers(above) : []) {
      const isRead = JSON.stringify([follower.when, follower.params, follower.for_each, follower.expressions]).includes("steps");
      follower.after = [id, ...follower.after.filter((earlier) => isRead || earlier !== above.id)];
    }
    const step = { id, skill, after: above ? [above.id] : [], params: {} };
    this.steps.splice(isBetween ? this.steps.indexOf(above) + 1 : this.steps.length, 0, step);
    this.changed();
    return step;
  }

  remove(step) {
    for (const follower of this.followers(step)) follower.after = [...new Set([...follower.after, ...step.after])];
    this.steps.splice(this.steps.indexOf(step), 1);
    for (const other of this.steps) this.#detach(step.id, other);
    this.changed();
  }

  canConnect(from, to) {
    return from !== to && !this.before(from).includes(to);
  }

  connect(from, to) {
    if (!this.canConnect(from, to)) throw new Error("这样连会绕成一个圈，谁也开始不了。");
    if (!to.after.includes(from.id)) to.after.push(from.id);
    // Each step is listed after those that it waits for, since the last one gives the result.
    const sorted = new Set();
    const seen = new Set();
    const visit = (step) => {
      if (!step || seen.has(step)) return;
      seen.add(step);
      step.after.forEach((id) => visit(this.step(id)));
      sorted.add(step);
    };
    this.steps.forEach(visit);
    this.draft.steps = [...sorted];
    this.changed();
  }

  disconnect(from, to) {
    this.#detach(from.id, to);
    this.changed();
  }

  #detach(id, step) {
    step.after = step.after.filter((earlier) => earlier !== id);
    for (const [name, refs] of Object.entries(step.inputs ?? {})) {
      const left = refs.filter((ref) => ref.run || ref.step !== id);
      if (left.length < refs.length) put(step, "inputs", { ...step.inputs, [name]: left.length ? left : undefined });
    }
  }
}

/** Sets a key, or leaves it out if there is nothing to say. */
export function put(owner, key, value) {
  const plain = value === undefined ? value : JSON.parse(JSON.stringify(value));
  const isEmpty = plain === undefined || plain === "" || (plain !== null && typeof plain === "object" && !Object.keys(plain).length);
  if (isEmpty) delete owner[key];
  else owner[key] = plain;
}
