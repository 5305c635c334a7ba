name: orders.daily
description: 发订单日报
says: ["(跑|发|出)[一下]{period}的订单日报"]
params:
  period: {type: period, label: 时间}
steps:
  - {id: orders, skill: browser.export, params: {site: 商城后台, page: 订单, period: "${params.period}"}}
  - {id: sums, skill: data.summarize, params: {by: [渠道]}}
  - {id: post, skill: chat.post, params: {to: [运营群]}}

  # 连跌三天要比四天的数，所以往前多取三天。
  - id: recent
    skill: browser.export
    params: {site: 商城后台, page: 订单, period: "${params.period}", days_before: 3}
  - {id: falls, skill: data.trend, params: {by: 渠道, percent: 20, days: 3}}
  - id: analyses
    skill: data.trend
    after: [falls]
    for_each: steps.falls.found
    params: {by: 渠道, percent: 20, days: 3, only: "${item}"}
  - {id: reports, skill: report.build, for_each: steps.analyses, params: {table: "${item}"}}
  - {id: alerts, skill: chat.post, for_each: steps.reports, params: {to: [运营群], content: ["${item}"]}}
