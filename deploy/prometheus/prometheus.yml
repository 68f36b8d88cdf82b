global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

# Compose's DNS answers with one address for each replica, so scaling needs no change here.
scrape_configs:
  - job_name: drover-worker
    dns_sd_configs:
      - { names: [worker], type: A, port: 9464, refresh_interval: 10s }

  - job_name: drover-scheduler
    dns_sd_configs:
      - { names: [scheduler], type: A, port: 9464, refresh_interval: 10s }

  - job_name: drover-server
    dns_sd_configs:
      - { names: [server], type: A, port: 7420, refresh_interval: 10s }
