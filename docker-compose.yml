# export DROVER_ADMIN_TOKEN=$(openssl rand -hex 24)
# docker compose up --build --scale worker=4
#
# Dashboard http://localhost:7420, Prometheus http://localhost:9090, Grafana http://localhost:3000
name: drover

x-drover: &drover
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  depends_on:
    redis:
      condition: service_healthy

x-redis-url: &redis-url
  REDIS_URL: redis://redis:6379

# The image has no curl.
x-healthcheck: &healthcheck
  test:
    - CMD
    - node
    - -e
    - >-
      fetch('http://127.0.0.1:' + (process.env.DROVER_PORT ?? process.env.DROVER_METRICS_PORT) + '/healthz')
      .then(({ ok }) => process.exit(ok ? 0 : 1))
  interval: 15s
  timeout: 5s
  start_period: 20s

services:
  redis:
    image: redis:7.4-alpine
    # With the last setting, a task whose input is up to 1 KiB stays in Redis's compact encoding.
    command: >-
      redis-server --appendonly yes --maxmemory 1gb --maxmemory-policy noeviction --hash-max-listpack-value 1024
    restart: unless-stopped
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, 'redis-cli ping | grep -q PONG']
      interval: 2s
      start_period: 60s

  worker:
    <<: *drover
    # One name for all replicas, so that `drover node set worker` reaches them all and outlasts a new container.
    command: [worker, tasks.ts, --name, worker, --no-scheduler]
    environment:
      <<: *redis-url
      DROVER_CONCURRENCY: ${DROVER_CONCURRENCY:-10}
      DROVER_METRICS_PORT: 9464
    healthcheck: *healthcheck
    # Longer than the 25 s for which a worker drains.
    stop_grace_period: 30s
    deploy:
      replicas: 2

  scheduler:
    <<: *drover
    command: [scheduler]
    environment:
      <<: *redis-url
      DROVER_METRICS_PORT: 9464
    healthcheck: *healthcheck

  server:
    <<: *drover
    command: [server, --public-metrics]
    environment:
      <<: *redis-url
      DROVER_HOST: 0.0.0.0
      DROVER_PORT: 7420
      DROVER_ADMIN_TOKEN: ${DROVER_ADMIN_TOKEN:?set it to a secret of 16 or more characters}
    healthcheck: *healthcheck
    ports:
      - 127.0.0.1:7420:7420

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    # Anyone who reaches the port may look, and there is no account with a default password.
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: 'true'
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: 'true'
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/drover.json
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on: [prometheus]
    ports:
      - 127.0.0.1:3000:3000

volumes:
  redis:
  prometheus:
