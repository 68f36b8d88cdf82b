import { z } from 'zod';
import { ADMINS, route } from '../route.js';

export const namespaceRoutes = [
  route({
    id: 'upgradeNamespace',
    method: 'POST',
    path: '/upgrade',
    summary: 'Raise the namespace to the newest format, which version 0.1 cannot read',
    roles: ADMINS,
    withoutData: { shows: { from: true, to: true } },
    reply: z.object({ from: z.number(), to: z.number() }),
    handle: ({ admin }) => admin.upgrade(),
  }),
];
