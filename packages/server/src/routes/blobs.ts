import { found } from '@drover/core';
import { z } from 'zod';
import * as replies from '../reply-schemas/index.js';
import { paging, queryDuration, queryMetadata } from '../request-schemas.js';
import { ADMINS, PRODUCERS, route, VIEWERS } from '../route.js';
import * as bare from '../without-data/replies.js';

const byMetadata = z.strictObject({ metadata: queryMetadata.optional() });

export const blobRoutes = [
  route({
    id: 'listBlobs',
    method: 'GET',
    path: '/blobs',
    summary: 'List blobs, newest first',
    roles: VIEWERS,
    withoutData: 'refuse',
    query: byMetadata.extend({ filename: z.string().optional(), taskId: z.string().optional(), ...paging }),
    reply: replies.pageOf(replies.blob),
    handle: ({ admin, query }) => admin.blobs.list(query),
  }),
  route({
    id: 'putBlob',
    method: 'POST',
    path: '/blobs',
    summary: 'Store the body as a blob',
    roles: PRODUCERS,
    withoutData: { takes: 'own', shows: bare.created },
    query: byMetadata.extend({ filename: z.string().optional(), expiresIn: queryDuration.optional() }),
    body: 'bytes',
    reply: replies.created,
    status: 201,
    handle: async ({ admin, query, request: { body, headers } }) => ({
      id: await admin.blobs.put(body ?? '', { ...query, contentType: headers.get('content-type') ?? undefined }),
    }),
  }),
  route({
    id: 'getBlob',
    method: 'GET',
    path: '/blobs/:idOrFilename',
    summary: 'What is known of a blob',
    roles: VIEWERS,
    withoutData: 'refuse',
    query: byMetadata,
    reply: replies.blob,
    handle: async ({ admin, params: { idOrFilename }, query }) =>
      found(await admin.blobs.info(idOrFilename, query.metadata), `blob "${idOrFilename}"`),
  }),
  route({
    id: 'downloadBlob',
    method: 'GET',
    path: '/blobs/:idOrFilename/content',
    summary: "A blob's content, as a download",
    roles: VIEWERS,
    withoutData: 'refuse',
    query: byMetadata,
    reply: 'bytes',
    async handle({ admin, params: { idOrFilename }, query }) {
      const blob = found(await admin.blobs.info(idOrFilename, query.metadata), `blob "${idOrFilename}"`);
      return new Response(ReadableStream.from(await admin.blobs.stream(blob.id)), {
        headers: {
          // Never its own type: a page that a user stored must not run on the dashboard's origin.
          'content-type': 'application/octet-stream',
          'content-length': String(blob.size),
          'content-disposition': `attachment; filename*=UTF-8''${percentEncode(blob.filename ?? blob.id)}`,
        },
      });
    },
  }),
  route({
    id: 'deleteBlob',
    method: 'DELETE',
    path: '/blobs/:id',
    summary: 'Delete a blob',
    roles: ADMINS,
    withoutData: {},
    async handle({ admin, params }) {
      found((await admin.blobs.delete(params.id)) || undefined, `blob ${params.id}`);
    },
  }),
];

/** RFC 8187 allows fewer characters than a URL does. */
function percentEncode(text: string): string {
  return encodeURIComponent(text).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
}
