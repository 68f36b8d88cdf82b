import { counter, histogram, reportGauge, type GaugeReading } from '@drover/core';
import type { SchedulePass } from '@drover/engine/schedules';
import type { Registry } from 'prom-client';

const labelNames = ['queue'];

export function schedulerMetrics(registry: Registry, isLeader: () => boolean, readOverdue: () => GaugeReading[]) {
  const lateness = histogram(registry, {
    name: 'drover_schedule_lateness_seconds',
    help: 'From a slot to the making of its task',
    labelNames,
    buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300, 3600],
  });
  const skipped = counter(registry, {
    name: 'drover_schedule_skipped_slots_total',
    help: 'Slots that made no task, because of an overlap or of downtime',
    labelNames: [...labelNames, 'reason'],
  });
  const leader = { name: 'drover_scheduler_leader', help: '1 while this process is the leader' };
  const overdue = {
    name: 'drover_scheduler_overdue_schedules',
    help: 'Schedules that the leader is more than five seconds behind with',
    labelNames,
  };
  const reports = [
    reportGauge(registry, leader, () => Number(isLeader())),
    reportGauge(registry, overdue, readOverdue),
  ];
  return {
    record(queue: string, { now, steps }: SchedulePass) {
      for (const { slots, missed, overlapped } of steps) {
        for (const slot of slots) lateness.observe({ queue }, (now - slot) / 1000);
        if (missed > 0) skipped.inc({ queue, reason: 'downtime' }, missed);
        if (overlapped > 0) skipped.inc({ queue, reason: 'overlap' }, overlapped);
      }
    },
    close: () => reports.forEach((stopReporting) => stopReporting()),
  };
}
