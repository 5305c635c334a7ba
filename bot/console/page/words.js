// What the API's names are called on the page.

export const ROLES = { member: "成员", approver: "审批人", admin: "管理员" };

/** Of runs, steps and actions: the word, and the tone of its badge. */
export const STATES = {
  ready: ["排队中", "busy"],
  running: ["进行中", "busy"],
  waiting: ["等人处理", "warn"],
  completed: ["已完成", "good"],
  failed: ["失败", "bad"],
  cancelled: ["已取消", ""],
  pending: ["未开始", ""],
  executing: ["执行中", "busy"],
  verifying: ["核实中", "busy"],
  retrying: ["等待重试", "warn"],
  succeeded: ["成功", "good"],
  skipped: ["已跳过", ""],
  undone: ["已撤销", ""],
  queued: ["排队中", "busy"],
  blocked: ["受阻", "bad"],
  timeout: ["超时", "bad"],
  invalidated: ["已作废", ""],
  unknown: ["结果不明", "warn"],
};

const PARAMS = {
  against: "和什么比",
  by: "分组",
  cc: "抄送",
  compare: "对比",
  dataset: "数据",
  direction: "方向",
  exclude: "排除",
  feed: "订阅源",
  goal: "目标",
  how: "算法",
  measure: "指标",
  order: "排序",
  per: "时间粒度",
  period: "时间",
  right_key: "另一张表按哪一列",
  right_measure: "另一张表的指标",
  subject: "主题",
  text: "内容",
  to: "发给",
  top: "前几名",
  url: "网址",
  where: "只看",
  who: "提醒谁",
};

const VALUES = {
  true: "是",
  false: "否",
  asc: "从低到高",
  desc: "从高到低",
  previous: "上一期",
  day: "日",
  week: "周",
  month: "月",
  quarter: "季度",
  year: "年",
  sum: "合计",
  average: "平均",
  count: "计数",
  up: "上升",
  down: "下降",
};

const DAY = 86_400_000;

export const WHOLE_DAYS = /^\d{4}-\d\d-\d\d\/\d{4}-\d\d-\d\d$/;
export const shifted = (day, days) => new Date(Date.parse(day) + days * DAY).toISOString().slice(0, 10);

/** People count the last day in, and a period does not. Any other text stays as it is. */
export function periodName(text) {
  const [first, end] = text.split("/");
  return WHOLE_DAYS.test(text) && Date.parse(end) ? [...new Set([first, shifted(end, -1)])].join(" 至 ") : text;
}

const look = (words, key) => (Object.hasOwn(words, key) ? words[key] : String(key));

export const paramName = (param) => param.label || look(PARAMS, param.name);
export const valueName = (value) => look(VALUES, value);
export const skillTitle = (spec) => spec.description.split("\n")[0].replace(/。$/, "") || spec.name;
