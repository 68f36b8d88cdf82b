apiVersion: 1
providers:
  - name: Drover
    type: file
    options:
      path: /etc/grafana/dashboards
