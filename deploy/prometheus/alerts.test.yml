rule_files: [alerts.yml]
evaluation_interval: 1m

# Each case has a moment just before its alert is due, and most have series beside it that must not fire.
tests:
  - name: DroverTargetDown
    interval: 1m
    input_series:
      - series: up{job="drover-worker", instance="a"}
        values: 1x4 0x10
      - series: up{job="drover-worker", instance="b"}
        values: 1x4 0 1x10
      - series: up{job="other", instance="c"}
        values: 0x15
    alert_rule_test:
      - { alertname: DroverTargetDown, eval_time: 6m, exp_alerts: [] }
      - alertname: DroverTargetDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning, job: drover-worker, instance: a }
            exp_annotations:
              summary: Prometheus cannot scrape a of drover-worker.

  - name: DroverServerAbsent
    interval: 1m
    input_series:
      - series: drover_fleet_redis_up
        values: 1x4 stale
    alert_rule_test:
      - { alertname: DroverServerAbsent, eval_time: 6m, exp_alerts: [] }
      - alertname: DroverServerAbsent
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No server reports on the fleet, so no alert about a queue can fire.

  - name: DroverRedisUnreachable
    interval: 1m
    input_series:
      - series: drover_fleet_redis_up{instance="a"}
        values: 0x15
      - series: drover_fleet_redis_up{instance="b"}
        values: 1x4 0x10
    alert_rule_test:
      - { alertname: DroverRedisUnreachable, eval_time: 5m, exp_alerts: [] }
      - alertname: DroverRedisUnreachable
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No server can read Redis.

  - name: DroverQueueUnserved
    interval: 1m
    input_series:
      - series: drover_queue_unserved{queue="mail"}
        values: 1x10
      - series: drover_queue_unserved{queue="deploying"}
        values: 1x2 0x10
    alert_rule_test:
      - { alertname: DroverQueueUnserved, eval_time: 4m, exp_alerts: [] }
      - alertname: DroverQueueUnserved
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, queue: mail }
            exp_annotations:
              summary: Tasks wait in mail that no live node has a handler or the secret for.

  - name: DroverQueueBehind
    interval: 1m
    input_series:
      - series: drover_queue_oldest_waiting_seconds{queue="mail"}
        values: 0+60x20
      - series: drover_queue_paused{queue="mail"}
        values: 0x20
      - series: drover_queue_oldest_waiting_seconds{queue="paused"}
        values: 0+60x20
      - series: drover_queue_paused{queue="paused"}
        values: 1x20
    alert_rule_test:
      - { alertname: DroverQueueBehind, eval_time: 15m, exp_alerts: [] }
      - alertname: DroverQueueBehind
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, queue: mail }
            exp_annotations:
              summary: A task has waited in mail for over ten minutes.

  - name: DroverQueueLeftPaused
    interval: 1m
    input_series:
      - series: drover_queue_paused{queue="mail"}
        values: 1x70
      - series: drover_queue_tasks{queue="mail", state="waiting"}
        values: 3x70
      - series: drover_queue_paused{queue="empty"}
        values: 1x70
      - series: drover_queue_tasks{queue="empty", state="waiting"}
        values: 0x70
    alert_rule_test:
      - { alertname: DroverQueueLeftPaused, eval_time: 59m, exp_alerts: [] }
      - alertname: DroverQueueLeftPaused
        eval_time: 60m
        exp_alerts:
          - exp_labels: { severity: warning, queue: mail }
            exp_annotations:
              summary: mail has been paused for an hour, with tasks waiting.

  - name: DroverTasksFailing
    interval: 1m
    input_series:
      - series: drover_queue_finished_total{queue="mail", outcome="failed", instance="a"}
        values: 0+6x20
      - series: drover_queue_finished_total{queue="mail", outcome="completed", instance="a"}
        values: 0+94x20
      - series: drover_queue_finished_total{queue="mail", outcome="failed", instance="b"}
        values: 0+6x20
      - series: drover_queue_finished_total{queue="mail", outcome="completed", instance="b"}
        values: 0+94x20
      - series: drover_queue_finished_total{queue="sound", outcome="failed"}
        values: 0+4x20
      - series: drover_queue_finished_total{queue="sound", outcome="completed"}
        values: 0+96x20
      - series: drover_queue_finished_total{queue="idle", outcome="failed"}
        values: 9x20
    alert_rule_test:
      - { alertname: DroverTasksFailing, eval_time: 9m, exp_alerts: [] }
      - alertname: DroverTasksFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, queue: mail }
            exp_annotations:
              summary: Over 5% of the tasks that end in mail fail for good.

  - name: DroverSchedulesLate
    interval: 1m
    input_series:
      - series: drover_queue_schedule_overdue_seconds{queue="mail"}
        values: 0+60x10
      - series: drover_queue_schedule_overdue_seconds{queue="prompt"}
        values: 1x10
    alert_rule_test:
      - { alertname: DroverSchedulesLate, eval_time: 3m, exp_alerts: [] }
      - alertname: DroverSchedulesLate
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: critical, queue: mail }
            exp_annotations:
              summary: A schedule of mail is over a minute late. Is a scheduler running?

  - name: DroverFleetSaturated
    interval: 1m
    input_series:
      - series: drover_fleet_slots
        values: 20x40
      - series: drover_fleet_slots_used
        values: 20x40
      - series: drover_queue_oldest_waiting_seconds{queue="mail"}
        values: 1x19 90x20
      - series: drover_queue_ready_tasks{queue="mail"}
        values: 50x40
      # More workers would not help a queue that its limits hold.
      - series: drover_queue_oldest_waiting_seconds{queue="limited"}
        values: 900x40
      - series: drover_queue_ready_tasks{queue="limited"}
        values: 0x40
    alert_rule_test:
      - { alertname: DroverFleetSaturated, eval_time: 34m, exp_alerts: [] }
      - alertname: DroverFleetSaturated
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Nearly every slot is busy and tasks are waiting. Add workers, or raise their concurrency.

  - name: DroverNodeDied
    interval: 1m
    input_series:
      - series: drover_fleet_nodes{state="dead"}
        values: 0x4 1x5
      - series: drover_fleet_nodes{state="live"}
        values: 2x10
    alert_rule_test:
      - { alertname: DroverNodeDied, eval_time: 5m, exp_alerts: [] }
      - alertname: DroverNodeDied
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A worker ended without draining. Look for a crash, or a kill for memory.

  - name: DroverHandlersAbandoned
    interval: 1m
    input_series:
      - series: drover_worker_abandoned_handlers{instance="a"}
        values: 1x15
      - series: drover_worker_abandoned_handlers{instance="b"}
        values: 1x3 0x12
    alert_rule_test:
      - { alertname: DroverHandlersAbandoned, eval_time: 9m, exp_alerts: [] }
      - alertname: DroverHandlersAbandoned
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: A handler on a ignores its signal, and is still running long after its timeout.

  - name: DroverOutboxBehind
    interval: 1m
    input_series:
      - series: drover_outbox_oldest_seconds{table="jobs"}
        values: 0+60x10
      - series: drover_outbox_oldest_seconds{table="brisk"}
        values: 1x10
    alert_rule_test:
      - { alertname: DroverOutboxBehind, eval_time: 6m, exp_alerts: [] }
      - alertname: DroverOutboxBehind
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical, table: jobs }
            exp_annotations:
              summary: A committed task has waited in jobs for over a minute.

  - name: DroverOutboxStalled
    interval: 1m
    input_series:
      - series: drover_outbox_relay_ready{table="jobs", instance="a"}
        values: 0x10
      - series: drover_outbox_relay_ready{table="jobs", instance="b"}
        values: 1x4 0x5
    alert_rule_test:
      - { alertname: DroverOutboxStalled, eval_time: 6m, exp_alerts: [] }
      - alertname: DroverOutboxStalled
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical, table: jobs }
            exp_annotations:
              summary: No relay of jobs can send. Its /readyz says why.

  - name: DroverOutboxRowsSetAside
    interval: 1m
    input_series:
      - series: drover_outbox_set_aside{table="jobs"}
        values: 0x4 1x5
    alert_rule_test:
      - { alertname: DroverOutboxRowsSetAside, eval_time: 5m, exp_alerts: [] }
      - alertname: DroverOutboxRowsSetAside
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, table: jobs }
            exp_annotations:
              summary: jobs has rows that can never be sent. Run drover outbox status.
