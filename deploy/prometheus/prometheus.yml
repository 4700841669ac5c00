# A complete configuration for one process on this machine.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - recording-rules.yml
  - alerting-rules.yml

scrape_configs:
  - job_name: app
    static_configs:
      - targets: ['127.0.0.1:9464']
