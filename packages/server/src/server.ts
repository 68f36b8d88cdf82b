import { once } from 'node:events';
import { createServer as createHttpServer, type IncomingMessage, type Server as HttpServer } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';
import { ADMIN_OPTIONS, openAdmin, type Admin, type AdminOptions } from '@drover/admin';
import { checkArray, checkBoolean, checkFunction, checkInteger, checkName, checkOptions } from '@drover/core';
import { DroverError, hasCode, invalid, lifecycle, messageOf, pick, settlesWithin, toLogger } from '@drover/core';
import { nextTurn, type Service } from '@drover/core';
import { getRequestListener } from '@hono/node-server';
import { Access, isLoopback, type AccessRules, type Authorize } from './access.js';
import { createApp } from './app.js';

export interface ServerOptions extends AdminOptions {
  /** `127.0.0.1` by default. Any address but loopback needs a token or `authorize`. */
  host?: string;
  /** 7420 by default. 0 picks a free one. */
  port?: number;
  /** Host names, besides loopback's, under which browsers reach it: a proxy's, or that of the application it is in. */
  allowedHosts?: string[];
  /** A token with the role admin that is not stored in Redis, for a first deployment. At least 16 characters. */
  adminToken?: string;
  /**
   * While no token exists, only a direct request to the server's own loopback port needs none. With `true` that needs one
   * too. With `false` neither does a request through `fetch` or a proxy, which your own authentication must then guard.
   */
  requireToken?: boolean;
  /** Your application's own sign-in. It is asked before the tokens. */
  authorize?: Authorize;
  /** Serve `/metrics` without a token. */
  publicMetrics?: boolean;
  /** Bytes of JSON in one request. 1 MiB by default. */
  maxBodySize?: number;
}

export interface Server extends Service {
  /** Where it listens, once started. */
  readonly url: string;
  /** Answers one request, with or without `start()`. `stop()` closes the connections that it opened. */
  readonly fetch: (request: Request) => Promise<Response>;
}

const OPTIONS = [
  'host',
  'port',
  'allowedHosts',
  'adminToken',
  'requireToken',
  'authorize',
  'publicMetrics',
  'maxBodySize',
];
const CLOSING_TIME = 2000;
const CHECKING_TIME = 2000;

export function createServer(options: ServerOptions = {}): Server {
  checkOptions(options, [...ADMIN_OPTIONS, ...OPTIONS], 'the options of createServer');
  const { logger, registry, publicMetrics = false, maxBodySize = 1024 * 1024 } = options;
  const rules = toAccessRules(options);
  let port = checkInteger(options.port ?? 7420, 'port', 0, 65_535);

  const adminOptions = pick(options, ADMIN_OPTIONS);
  let adminFor = openAdmin(adminOptions);
  let admin = adminFor({ via: 'server' });
  let stopping = new AbortController();
  const log = toLogger(logger);
  const access = new Access(rules, log);
  const app = createApp({
    admin: () => admin,
    adminFor: () => adminFor,
    stopping: () => stopping.signal,
    access,
    logger: log,
    registry,
    maxBodySize: checkInteger(maxBodySize, 'maxBodySize', 1),
    publicMetrics: checkBoolean(publicMetrics, 'publicMetrics'),
  });
  const fetch = async (request: Request) => app.fetch(request);

  /** An admin opens nothing until it is used, so the next one costs nothing. */
  async function disconnect(): Promise<void> {
    const used = admin;
    adminFor = openAdmin(adminOptions);
    admin = adminFor({ via: 'server' });
    stopping = new AbortController();
    await used.close();
  }

  const service = lifecycle(async ({ defer }) => {
    defer(disconnect);
    await checkExposure(rules, admin);
    await checkRedis(admin);
    const listener = getRequestListener(
      (request, { incoming }) => {
        access.noteArrival(request, incoming as IncomingMessage);
        return fetch(request);
      },
      { overrideGlobalObjects: false },
    );
    const http = createHttpServer((request, response) => void listener(request, response));
    port = await listen(http, rules.host, options.port ?? port);
    defer(() => close(http));
    // A stream of events would never finish by itself.
    defer(() => (stopping.abort(), new Promise<void>(nextTurn)));
  });

  return {
    start: () => service.start(),
    stop: () => service.stop().then(disconnect),
    fetch,
    get url() {
      return `http://${isIPv6(rules.host) ? `[${rules.host}]` : rules.host}:${port}`;
    },
  };
}

function toAccessRules(options: ServerOptions): AccessRules {
  const { host = '127.0.0.1', allowedHosts = [], adminToken, requireToken, authorize } = options;
  if (adminToken !== undefined && !(typeof adminToken === 'string' && /^[!-~]{16,}$/.test(adminToken))) {
    // Not `invalid`, which would print it.
    throw new DroverError('INVALID_ARGUMENT', 'adminToken must be at least 16 ASCII characters, with no spaces.');
  }
  return {
    host: checkName(host, 'host'),
    allowedHosts: checkArray(allowedHosts, 'allowedHosts').map((name) => {
      const hostname = checkName(name, 'Each of allowedHosts').toLowerCase();
      if (URL.parse(`http://${name}`)?.hostname === hostname) return hostname;
      throw invalid('Each of allowedHosts', 'a host name with no scheme or port', name);
    }),
    adminToken,
    requireToken: requireToken === undefined ? undefined : checkBoolean(requireToken, 'requireToken'),
    authorize: authorize === undefined ? undefined : checkFunction(authorize, 'authorize'),
  };
}

async function checkExposure({ host, adminToken, authorize }: AccessRules, admin: Admin): Promise<void> {
  if (isLoopback(host) || adminToken || authorize || (await admin.tokens.list()).length > 0) return;
  const advice = 'Make one with `drover token create`, or set adminToken or authorize.';
  throw new DroverError('INVALID_ARGUMENT', `Refusing to listen on ${host} without a token. ${advice}`);
}

/** A Redis that is away does not keep the server from starting, since it is there to say so. */
async function checkRedis(admin: Admin): Promise<void> {
  const answer = admin.ping().catch((error: unknown) => error);
  if ((await settlesWithin(answer, CHECKING_TIME)) && hasCode(await answer, 'INCOMPATIBLE')) throw await answer;
}

async function listen(http: HttpServer, host: string, port: number): Promise<number> {
  try {
    await once(http.listen(port, host), 'listening');
    return (http.address() as AddressInfo).port;
  } catch (cause) {
    throw new DroverError('INVALID_ARGUMENT', `Cannot listen on ${host}:${port}: ${messageOf(cause)}`, { cause });
  }
}

/** Requests in progress get a moment to finish. */
async function close(http: HttpServer): Promise<void> {
  const closed = once(http.close(), 'close');
  if (!(await settlesWithin(closed, CLOSING_TIME))) http.closeAllConnections();
  await closed;
}
