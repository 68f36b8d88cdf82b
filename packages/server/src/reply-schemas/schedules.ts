import { OVERLAP_POLICIES } from '@drover/core';
import { z } from 'zod';
import { named, state, unopenedMarks } from './parts.js';

export const series = z.object({
  name: z.string().optional(),
  every: z.number().optional(),
  cron: z.string().optional(),
  timezone: z.string().optional(),
  overlap: z.enum(OVERLAP_POLICIES),
  catchUp: z.union([z.enum(['once', 'none']), z.number()]),
  startAt: z.date().optional(),
  endAt: z.date().optional(),
  limit: z.number().optional(),
  paused: z.boolean(),
  runs: z.number(),
  skipped: z.number(),
  lastRunAt: z.date().optional(),
  lastTaskId: z.string().optional(),
});

export const schedule = named(
  'Schedule',
  series.extend({
    ...unopenedMarks,
    id: z.string(),
    task: z.string(),
    queue: z.string(),
    nextRunAt: z.date().optional(),
    meta: z.record(z.string(), z.unknown()),
    priority: z.number(),
    createdAt: z.date(),
    endedAt: z.date().optional(),
    waiting: z
      .number()
      .optional()
      .describe('Not in a list: its tasks that have not started, which removing it cancels'),
    undeclared: z.boolean().optional(),
    error: z.string().optional(),
  }),
);

const scheduleRun = z.object({
  id: z.string(),
  scheduledFor: z.date(),
  state: state.optional().describe('Absent if the task is no longer stored'),
  attempts: z.number().optional(),
  startedAt: z.date().optional(),
  finishedAt: z.date().optional(),
});

export const scheduleDetail = schedule
  .extend({
    input: z.unknown().optional(),
    typedInput: z
      .unknown()
      .optional()
      .describe('The input, with tags such as {"$date": "…"} for what JSON cannot hold'),
    recentRuns: z.array(scheduleRun).optional().describe('The last ten tasks that it made, newest first'),
  })
  .meta({ id: 'ScheduleDetail' });
