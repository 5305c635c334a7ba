name: articles.digest
description: 做行业文章榜单
says: ["盘点{period}的行业文章"]
params:
  period: {type: period, label: 时间}
steps:
  - {id: list, skill: web.feed, params: {feed: 行业资讯, period: "${params.period}"}}
  - id: read
    skill: web.read
    for_each: steps.list.items
    params: {url: "${item.url}", selector: div.content}
  - id: relevant
    skill: text.judge
    for_each: steps.read
    params: {document: "${item}", question: 这篇文章和咖啡行业有关吗, keywords: [咖啡]}
  - id: rival
    skill: text.judge
    after: [read, relevant]
    for_each: steps.read
    when: steps.relevant.exists(each, each.url == item.url && each.verdict)
    params: {document: "${item}", question: 这篇文章讲的是竞品蓝鹿咖啡吗, keywords: [蓝鹿]}
  - id: brief
    skill: text.summarize
    after: [read, relevant]
    for_each: steps.read
    when: steps.relevant.exists(each, each.url == item.url && each.verdict)
    params: {document: "${item}", length: 60}
  - id: rank
    skill: report.rank
    after: [list, read, rival, brief]
    params: {title: 行业文章榜单, by: 阅读量, columns: [标题, 阅读量, 日期, 竞品, 摘要, 链接]}
    expressions:
      note: |
        size(steps.read) == size(steps.list.items) ? "" :
          "另有 " + string(size(steps.list.items) - size(steps.read)) + " 篇没能读到，没有算在内。"
      rows: |
        steps.list.items.filter(a, steps.brief.exists(b, b.url == a.url)).map(a, {
          "标题": a.title, "阅读量": a["阅读量"], "日期": a.date, "链接": a.url,
          "竞品": steps.rival.exists(r, r.url == a.url && r.verdict),
          "摘要": steps.brief.filter(b, b.url == a.url).map(b, (b.method == "llm" ? "" : "（摘录）") + b.summary)[0]
        })
  - {skill: chat.post, params: {to: [运营群]}}
