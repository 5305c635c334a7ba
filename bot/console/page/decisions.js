// What a person can decide about a run: approvals, takeover, undo.

import { me, post } from "./api.js";
import { skillForm } from "./form.js";
import { actions, attempt, button, card, dialog, element, when } from "./ui.js";

const QUESTIONS = {
  approval: { title: "等待审批", yes: "批准", no: "拒绝" },
  caution: { title: "结果有疑点，还要继续吗？", yes: "继续", no: "先不发" },
  proposal: { title: "照办打算换个办法", yes: "可以", no: "不要" },
};

/** Asked again, because they cannot be taken back. */
const WARNINGS = {
  skip: ["跳过这一步？", "要用到它的结果的步骤也会跳过。", "跳过"],
  done: ["确认这一步已经完成？", "照办不会再做它，直接往下走。", "已完成"],
  undo: ["撤销这个任务？", "能撤销的改动会从后往前恢复原样。已经发出的邮件和消息收不回来。", "撤销"],
  give_up: ["放弃这个任务？", "不再往下做，能撤销的改动会恢复原样。", "放弃"],
  cancel: ["取消这个任务？", "不再往下做。已经做完的步骤保持不变。", "取消任务"],
  doubted: ["确定它没有生效？", "如果其实已经生效，重试就会做两遍。", "没有生效，重试"],
};

export class Decisions {
  constructor(runId, skills, names, refresh) {
    this.path = `/api/runs/${encodeURIComponent(runId)}/decisions`;
    this.specs = new Map(skills.map((spec) => [spec.name, spec]));
    this.names = names;
    this.refresh = refresh;
  }

  async send(decision) {
    try {
      await post(this.path, decision);
    } finally {
      await this.refresh();
    }
  }

  button(className, label, decision, warning = WARNINGS[decision.choice]) {
    const submit = () => this.send(decision);
    const ask = ([title, text, confirm]) => dialog(title, element("p", "", text), { label: confirm, submit, isDangerous: true });
    return button(`button ${className}`, () => (warning ? ask(warning) : attempt(submit)), label);
  }

  forRun({ may, holds }) {
    const takeover = holds.find((hold) => hold.kind === "takeover");
    return [
      may.includes("undo") && this.button("", "撤销", { choice: "undo" }),
      may.includes("cancel") && (takeover ? this.button("danger", "放弃", { choice: "give_up", hold: takeover.id }) : this.button("danger", "取消任务", { choice: "cancel" })),
    ];
  }

  forStep(step, run) {
    if (step.state !== "failed" || !run.may.includes("retry")) return [];
    // With the question's id, a click on a page that is out of date decides nothing.
    const about = { step: step.id, hold: run.holds.find((hold) => hold.kind === "takeover")?.id };
    const spec = this.specs.get(step.skill);
    return [
      this.button("primary", "重试", { choice: "retry", ...about }, step.in_doubt && WARNINGS.doubted),
      step.params && spec?.params.some((param) => !param.flows) && button("button", () => this.change(step, spec, about), "改参数"),
      this.button("", "跳过", { choice: "skip", ...about }),
      this.button("", "已完成", { choice: "done", ...about }),
    ];
  }

  change(step, spec, about) {
    const form = skillForm(spec, step.params, { names: this.names });
    const submit = () => {
      const values = form.read();
      const cleared = Object.keys(step.params).map((name) => [name, spec.json_schema.properties?.[name]?.default ?? null]);
      return this.send({ choice: "retry", ...about, params: { ...Object.fromEntries(cleared), ...values } });
    };
    const warning = step.in_doubt && element("p", "notice warn", WARNINGS.doubted[1]);
    return dialog(`改参数：${step.title}`, element("div", "stack", warning, form.node), { label: "改好了，重试", submit });
  }

  questions(run) {
    return run.holds.filter((hold) => QUESTIONS[hold.kind]).map((hold) => this.question(hold, run));
  }

  question(hold, run) {
    const { title, yes, no } = QUESTIONS[hold.kind];
    const isApproval = hold.kind === "approval";
    const due = hold.approvers.filter((name) => !hold.approved_by.includes(name));
    const isMine = run.sight !== "outline" && (isApproval ? due.includes(me.person) : run.may.includes("cancel"));
    const who = isApproval && [
      hold.approved_by.length && `${hold.approved_by.join("、")}已批准，还差 ${hold.needed - hold.approved_by.length} 位。`,
      `请${due.join("或")}在 `,
      when(hold.expires_at),
      " 前处理。",
      run.sight === "outline" && due.includes(me.person) && "请在聊天里的审批卡片上处理。",
      me.person === null && "管理员令牌不代表任何人，不能批准。",
    ];
    const answer = (className, label, choice) => this.button(className, label, { choice, hold: hold.id });
    const name = run.steps.find((step) => step.id === hold.steps[0]).title;
    const node = card(isApproval ? `${title}：${name}` : title, hold.lines.length && element("p", "text", hold.lines.join("\n")), who && element("p", "quiet", ...who), isMine && actions(answer("primary", yes, "approve"), answer("", no, "reject")));
    node.classList.add("question");
    return node;
  }
}
