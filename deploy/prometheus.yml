rule_files:
  - alerts.yml

scrape_configs:
  - job_name: zhaoban
    scrape_interval: 30s
    authorization:
      # Holds the value of [server] metrics_token.
      credentials_file: zhaoban.token
    static_configs:
      - targets: ["127.0.0.1:8700"]
