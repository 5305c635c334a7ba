name: crm.tag_all
description: 给客户打标签
says: ["给{customers}打上{label}标签"]
params:
  customers: {type: string, label: 客户, many: true}
  label: {type: string, label: 标签}
# 要么全打上，要么全不打。
on_failure: undo
steps:
  # 本来就有这个标签的不动，撤销时也就不会误删。
  - id: untagged
    skill: crm.untagged
    params: {customers: "${params.customers}", label: "${params.label}"}
  - id: tag
    skill: crm.tag
    for_each: steps.untagged
    params: {customer: "${item}", label: "${params.label}"}
