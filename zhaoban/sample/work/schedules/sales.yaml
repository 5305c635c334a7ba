name: 销售周报
when: 每周一早上九点
owner: 王芳
steps:
  - {skill: data.fetch, params: {dataset: 销售, period: 上周}}
  - {skill: data.summarize, params: {by: [渠道], compare: previous}}
  - {skill: chat.post, params: {to: [运营群]}}
