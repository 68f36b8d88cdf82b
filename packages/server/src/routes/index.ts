import type { Route } from '../route.js';
import { auditRoutes } from './audit.js';
import { blobRoutes } from './blobs.js';
import { enqueueRoutes } from './enqueue.js';
import { eventRoutes } from './events.js';
import { explanationRoutes } from './explanations.js';
import { fanOutRoutes } from './fan-outs.js';
import { fleetRoutes } from './fleet.js';
import { namespaceRoutes } from './namespace.js';
import { queueRoutes } from './queues.js';
import { runRoutes } from './runs.js';
import { scheduleRoutes } from './schedules.js';
import { sharedLimitRoutes } from './shared-limits.js';
import { statsRoutes } from './stats.js';
import { taskRoutes } from './tasks.js';

export const routes: Route[] = [
  queueRoutes,
  sharedLimitRoutes,
  taskRoutes,
  explanationRoutes,
  runRoutes,
  eventRoutes,
  enqueueRoutes,
  fanOutRoutes,
  scheduleRoutes,
  fleetRoutes,
  statsRoutes,
  namespaceRoutes,
  blobRoutes,
  auditRoutes,
].flat();
