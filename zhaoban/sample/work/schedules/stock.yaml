# 每一行记成一个事件，交给 rules/stock.yaml 去判断。
name: 库存巡检
when: 每天早上十点
owner: 王芳
record: {source: stock, object: 仓库, id: [盘点日期, 仓库, 品类]}
steps:
  - {skill: data.fetch, params: {dataset: 库存, period: 昨天}}
