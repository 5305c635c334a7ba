groups:
  - name: zhaoban
    rules:
      # A standby does not answer, so one coordinator that does is enough.
      - alert: ZhaobanDown
        expr: absent(up{job="zhaoban"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "照办没有响应。请看它的日志，再核对 metrics_token。"

      - alert: ZhaobanRedisDown
        expr: zhaoban_redis_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "连不上 Redis，任务发不到节点。"

      - alert: ZhaobanNoNode
        expr: zhaoban_nodes{state="online"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "没有节点在线，任务都在等。"

      - alert: ZhaobanNodeOffline
        expr: zhaoban_node_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "节点 {{ $labels.node }} 不在线。不再用它，请运行 zhaoban node remove。"

      - alert: ZhaobanChannelDown
        expr: zhaoban_channel_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.channel }} 断开了，收不到消息。请运行 zhaoban doctor。"

      - alert: ZhaobanMessagesUndelivered
        expr: increase(zhaoban_messages_total{state="dead"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.channel }} 有消息没发出去，原因在控制台的总览里。"

      - alert: ZhaobanRunsFailing
        expr: >-
          sum(increase(zhaoban_runs_ended_total{state="failed"}[1h]))
          > clamp_min(0.2 * sum(increase(zhaoban_runs_ended_total[1h])), 2)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "最近一小时失败的任务超过了两成。"

      - alert: ZhaobanRunStuck
        expr: zhaoban_oldest_run_age_seconds{state="running"} > 3600
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "有任务一个多小时还没办完，请在控制台看它卡在哪一步。"

      - alert: ZhaobanTakeoverWaiting
        expr: zhaoban_holds{kind="takeover"} > 0
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: "一直有失败的任务在等人接手。"

      - alert: ZhaobanBacklog
        expr: zhaoban_backlog > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} 队列积压了 {{ $value }} 条。"

      - alert: ZhaobanQuotaLow
        expr: zhaoban_quota_used / (zhaoban_quota_limit > 0) > 0.9
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.channel }} 本月的 {{ $labels.pool }} 额度用掉了九成。"

      - alert: ZhaobanDiskLow
        expr: zhaoban_disk_free_bytes < clamp_max(zhaoban_disk_size_bytes / 4, 2e9)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "磁盘快满了。请清理，或者运行 zhaoban clean。"

      - alert: ZhaobanDiskFull
        expr: zhaoban_disk_full == 1
        labels: {severity: critical}
        annotations:
          summary: "磁盘满了，照办已经停止接新的任务。"

      - alert: ZhaobanBackupOld
        expr: time() - zhaoban_last_backup_timestamp_seconds > 2 * 86400
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: "已经很久没有备份了，请运行 zhaoban backup。"
