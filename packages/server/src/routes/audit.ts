import type { AuditEntry } from '@drover/admin/api';
import { z } from 'zod';
import { pageOf } from '../reply-schemas/index.js';
import { paging, taskFilterQuery } from '../request-schemas.js';
import { route, VIEWERS } from '../route.js';

const state = z.record(z.string(), z.unknown()).optional();

const entry = z
  .object({
    at: z.date(),
    actor: z.string(),
    action: z.string().describe('The method of the admin API, such as queues.pause'),
    target: z.string(),
    queue: z.string().optional(),
    detail: z.looseObject({ before: state, after: state }),
  })
  .meta({ id: 'AuditEntry' });

/** A tenant's key is the only data in the log. */
function withoutKey(shown: AuditEntry): AuditEntry {
  if (!shown.action.startsWith('keys.')) return shown;
  const { group } = shown.detail;
  return { ...shown, target: `${shown.queue}/${typeof group === 'string' ? `${group}/` : ''}(hidden)` };
}

export const auditRoutes = [
  route({
    id: 'listAudit',
    method: 'GET',
    path: '/audit',
    summary: 'Who changed what, newest first',
    roles: VIEWERS,
    withoutData: {
      // Not `target`, which would confirm a guess at a key.
      takes: ['since', 'until', 'queue', 'actor', 'traffic', 'cursor', 'limit'],
      shows: { items: withoutKey, cursor: true },
    },
    query: taskFilterQuery.pick({ since: true, until: true, queue: true }).extend({
      target: z.string().optional(),
      actor: z.string().optional(),
      traffic: z.stringbool().describe('false leaves out what may come from applications').optional(),
      ...paging,
    }),
    reply: pageOf(entry),
    handle: ({ admin, query }) => admin.audit.list(query),
  }),
];
