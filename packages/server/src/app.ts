import type { Admin, AdminFor } from '@drover/admin';
import { DroverError, type Logger } from '@drover/core';
import { dashboardAsset } from '@drover/dashboard';
import { Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import type { Registry } from 'prom-client';
import type { Access } from './access.js';
import { readFleetMetrics } from './fleet-metrics.js';
import { describeApi } from './openapi.js';
import { readBody, readQuery } from './read-request.js';
import { errorResponse, jsonResponse } from './responses.js';
import { API_ROOT, VIEWERS } from './route.js';
import { routes } from './routes/index.js';
import { withWholeId } from './short-ids.js';
import { checkSent, refusal, withoutQuotes } from './without-data/rule.js';
import { show } from './without-data/shown.js';

export interface AppOptions {
  /** Asked for at each request, because a server that was stopped and started again has a new one. */
  admin: () => Admin;
  /** The same, for admins whose changes are recorded as one caller's. */
  adminFor: () => AdminFor;
  stopping: () => AbortSignal;
  access: Access;
  logger: Logger;
  registry: Registry | undefined;
  maxBodySize: number;
  publicMetrics: boolean;
}

const SELF = ["'self'"];
const NONE = ["'none'"];

export function createApp(options: AppOptions): Hono {
  const { access, logger } = options;
  const app = new Hono();
  app.onError((error, { req }) => errorResponse(error, req.raw, logger));
  app.notFound(({ req }) => {
    const message = `There is no route ${req.method} ${req.path}. /openapi.json lists them.`;
    return errorResponse(new DroverError('NOT_FOUND', message), req.raw, logger);
  });
  app.use(
    secureHeaders({
      strictTransportSecurity: false,
      xFrameOptions: 'DENY',
      contentSecurityPolicy: {
        defaultSrc: NONE,
        scriptSrc: SELF,
        styleSrc: SELF,
        connectSrc: SELF,
        imgSrc: [...SELF, 'data:'],
        baseUri: NONE,
        formAction: NONE,
        frameAncestors: NONE,
      },
    }),
  );
  // Probes come by whatever address the orchestrator has, and learn nothing.
  serveProbes(app, options);
  app.use(async (context, next) => {
    access.checkHost(context.req.raw);
    await next();
    if (!context.res.headers.has('cache-control')) context.header('cache-control', 'no-store');
  });
  serveApi(app, options);
  serveMetrics(app, options);
  serveDashboard(app);
  return app;
}

function serveProbes(app: Hono, { admin }: AppOptions): void {
  app.get('/healthz', ({ text }) => text('ok\n'));
  app.get('/readyz', ({ text }) =>
    admin()
      .ping()
      .then(
        () => text('ok\n'),
        () => text('Redis does not answer, is a replica or is refused\n', 503),
      ),
  );
}

function serveApi(app: Hono, { admin: currentAdmin, adminFor, stopping, access, maxBodySize }: AppOptions): void {
  let document: object | undefined;
  app.get('/openapi.json', () => jsonResponse((document ??= describeApi(routes))));

  for (const route of routes) {
    app.on(route.method, API_ROOT + route.path, async ({ req }) => {
      const request = req.raw;
      const [reader, actingAs] = [currentAdmin(), adminFor()];
      access.checkOrigin(request);
      const reauthorize = () => access.authorize(reader, request, route.roles);
      const caller = await reauthorize();
      const rule = caller.data === false ? route.withoutData : undefined;
      if (rule === 'refuse') throw refusal();
      const query = readQuery(request, route.query);
      const body = route.body === 'bytes' ? undefined : await readBody(request, route.body, maxBodySize);
      if (rule) checkSent(rule, { query, body });
      const via = caller.role === 'producer' ? 'application' : 'server';
      const admin = route.method === 'GET' ? reader : actingAs({ actor: caller.name, via });
      const call = { admin, caller, params: req.param(), query, body, request, stopping: stopping(), reauthorize };
      const reply = await withWholeId(route, call)
        .then((whole) => route.handle(whole))
        .catch((error: unknown) => Promise.reject(rule ? withoutQuotes(error) : error));
      if (typeof route.reply === 'string') return reply as Response;
      if (!route.reply) return new Response(null, { status: 204 });
      return jsonResponse(rule ? show(reply, rule.shows) : reply, route.status);
    });
  }
}

function serveMetrics(app: Hono, { admin, access, registry, publicMetrics }: AppOptions): void {
  app.get('/metrics', async ({ req, body }) => {
    access.checkOrigin(req.raw);
    if (!publicMetrics) await access.authorize(admin(), req.raw, VIEWERS);
    const fleet = await readFleetMetrics(admin());
    const text = (await fleet.metrics()) + ((await registry?.metrics()) ?? '');
    return body(text, 200, { 'content-type': fleet.contentType });
  });
}

/** The page holds no data, so it needs no token: it asks for one. */
function serveDashboard(app: Hono): void {
  app.get('*', ({ req, notFound }) => {
    const asset = dashboardAsset(req.path);
    return asset ? new Response(asset.body, { headers: { 'content-type': asset.contentType } }) : notFound();
  });
}
