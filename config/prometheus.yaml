# prometheus --config.file prometheus.yaml
rule_files:
  - alerts.yaml
scrape_configs:
  - job_name: sidelight
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:6060"]
