import { z } from 'zod';
import { queryMoment } from '../request-schemas.js';
import { route, VIEWERS } from '../route.js';
import { plain } from '../without-data/shown.js';

const percentiles = z
  .object({ p50: z.number(), p95: z.number(), p99: z.number() })
  .meta({ id: 'Percentiles', description: 'Milliseconds. Each is 0 if no run was measured' });
const runs = z.object({
  completed: z.number(),
  failed: z.number(),
  retried: z.number(),
  wait: percentiles,
  run: percentiles,
});

const stats = z
  .object({
    step: z.number().describe('Milliseconds from one point to the next'),
    points: z.array(runs.extend({ at: z.date(), waiting: z.number() })),
    tasks: z.array(runs.extend({ queue: z.string(), task: z.string() })),
    starts: z.array(z.object({ at: z.date(), id: z.string(), name: z.string(), version: z.string() })),
  })
  .meta({ id: 'Stats' });

const barePercentiles = plain('p50', 'p95', 'p99');
const bareRuns = { ...plain('completed', 'failed', 'retried'), wait: barePercentiles, run: barePercentiles };

export const statsRoutes = [
  route({
    id: 'getStats',
    method: 'GET',
    path: '/stats',
    summary: 'Outcomes, waits, run times and backlogs over a range of time; the last hour by default',
    roles: VIEWERS,
    withoutData: {
      takes: ['queue', 'task', 'since', 'until'],
      shows: {
        step: true,
        points: { ...bareRuns, ...plain('at', 'waiting') },
        tasks: { ...bareRuns, ...plain('queue', 'task') },
        starts: plain('at', 'id', 'name', 'version'),
      },
    },
    query: z.strictObject({ queue: z.string(), task: z.string(), since: queryMoment, until: queryMoment }).partial(),
    reply: stats,
    handle: ({ admin, query }) => admin.stats(query),
  }),
];
