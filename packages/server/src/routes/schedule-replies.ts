import { TASK_STATES } from '@drover/core';
import { z } from 'zod';
import * as replies from '../reply-schemas.js';
import * as bare from '../without-data/replies.js';
import { plain, type Fields } from '../without-data/shown.js';

const run = z.object({
  id: z.string(),
  scheduledFor: z.date(),
  state: z.enum(TASK_STATES).optional().describe('Absent if the task is no longer stored'),
  attempts: z.number().optional(),
  startedAt: z.date().optional(),
  finishedAt: z.date().optional(),
});

export const scheduleDetail = replies.schedule
  .extend({
    input: z.unknown().optional(),
    typedInput: z
      .unknown()
      .optional()
      .describe('The input, with tags such as {"$date": "…"} for what JSON cannot hold'),
    recentRuns: z.array(run).optional().describe('The last ten tasks that it made, newest first'),
  })
  .meta({ id: 'ScheduleDetail' });

export const bareScheduleDetail: Fields<z.infer<typeof scheduleDetail>> = {
  ...bare.schedule,
  recentRuns: plain('id', 'scheduledFor', 'state', 'attempts', 'startedAt', 'finishedAt'),
};
