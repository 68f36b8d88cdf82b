# The thresholds suit tasks that should start within minutes. After changing one: promtool test rules alerts.test.yml
groups:
  - name: drover
    rules:
      - alert: DroverTargetDown
        expr: up{job=~"drover-.+"} == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: 'Prometheus cannot scrape {{ $labels.instance }} of {{ $labels.job }}.'

      - alert: DroverServerAbsent
        expr: absent(drover_fleet_redis_up)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: 'No server reports on the fleet, so no alert about a queue can fire.'

      - alert: DroverRedisUnreachable
        expr: max(drover_fleet_redis_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: 'No server can read Redis.'

      # Long enough for a rolling deploy to bring the handler.
      - alert: DroverQueueUnserved
        expr: max by (queue) (drover_queue_unserved) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'Tasks wait in {{ $labels.queue }} that no live node has a handler or the secret for.'

      - alert: DroverQueueBehind
        expr: |
          max by (queue) (drover_queue_oldest_waiting_seconds) > 600
          unless on (queue) drover_queue_paused == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'A task has waited in {{ $labels.queue }} for over ten minutes.'

      - alert: DroverQueueLeftPaused
        expr: |
          max by (queue) (drover_queue_paused) == 1
          and on (queue) drover_queue_tasks{state="waiting"} > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.queue }} has been paused for an hour, with tasks waiting.'

      # `max`, because every server reports the same fleet.
      - alert: DroverTasksFailing
        expr: |
          max by (queue) (rate(drover_queue_finished_total{outcome="failed"}[10m]))
            / sum by (queue) (max by (queue, outcome) (rate(drover_queue_finished_total[10m]))) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'Over 5% of the tasks that end in {{ $labels.queue }} fail for good.'

      - alert: DroverSchedulesLate
        expr: max by (queue) (drover_queue_schedule_overdue_seconds) > 60
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: 'A schedule of {{ $labels.queue }} is over a minute late. Is a scheduler running?'

      - alert: DroverFleetSaturated
        expr: |
          max(drover_fleet_slots_used) / max(drover_fleet_slots) > 0.9
          and on () max(drover_queue_oldest_waiting_seconds and drover_queue_ready_tasks > 0) > 60
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Nearly every slot is busy and tasks are waiting. Add workers, or raise their concurrency.'

      - alert: DroverNodeDied
        expr: max(drover_fleet_nodes{state="dead"}) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: 'A worker ended without draining. Look for a crash, or a kill for memory.'

      - alert: DroverHandlersAbandoned
        expr: drover_worker_abandoned_handlers > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'A handler on {{ $labels.instance }} ignores its signal, and is still running long after its timeout.'

      # These three come from the relays of a Postgres outbox, and are silent without one.
      - alert: DroverOutboxBehind
        expr: max by (table) (drover_outbox_oldest_seconds) > 60
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'A committed task has waited in {{ $labels.table }} for over a minute.'

      - alert: DroverOutboxStalled
        expr: max by (table) (drover_outbox_relay_ready) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: 'No relay of {{ $labels.table }} can send. Its /readyz says why.'

      - alert: DroverOutboxRowsSetAside
        expr: max by (table) (drover_outbox_set_aside) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.table }} has rows that can never be sent. Run drover outbox status.'
