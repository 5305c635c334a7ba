name: 库存不足
description: 哪个仓库的哪样货少于 1600 件，就在运营群提醒补货
source: stock
owner: 王芳
when: payload.库存量 < 1600
steps:
  - {skill: chat.post, params: {to: [运营群], text: "${object}的${payload.品类}只剩 ${payload.库存量} 件了，请安排补货。"}}
