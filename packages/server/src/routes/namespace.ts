import { z } from 'zod';
import { ADMINS, route } from '../route.js';
import { plain } from '../without-data/shown.js';

const node = z.object({ id: z.string(), name: z.string() });

const encryptionStatus = z.object({
  encrypted: z.boolean(),
  secrets: z.array(
    z.object({
      fingerprint: z.string(),
      position: z.number().optional(),
      inUse: z.boolean(),
      stored: z.array(
        z.object({ kind: z.string(), queue: z.string().optional(), count: z.number(), example: z.string().optional() }),
      ),
      nodes: z.array(node.extend({ encrypts: z.boolean() })),
    }),
  ),
  plainNodes: z.array(node),
});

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
  route({
    id: 'getEncryptionStatus',
    method: 'GET',
    path: '/encryption',
    summary: 'Which secrets stored data and live nodes still use. It reads the whole namespace',
    roles: ADMINS,
    withoutData: {
      shows: {
        encrypted: true,
        secrets: {
          ...plain('fingerprint', 'position', 'inUse'),
          stored: plain('kind', 'queue', 'count', 'example'),
          nodes: plain('id', 'name', 'encrypts'),
        },
        plainNodes: plain('id', 'name'),
      },
    },
    reply: encryptionStatus,
    handle: ({ admin }) => admin.encryption.status(),
  }),
  route({
    id: 'disableEncryption',
    method: 'POST',
    path: '/encryption/disable',
    summary: 'Let clients that have no secret write again',
    roles: ADMINS,
    withoutData: 'refuse',
    handle: ({ admin }) => admin.encryption.disable(),
  }),
];
