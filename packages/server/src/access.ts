import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { isIPv4 } from 'node:net';
import type { Admin, Role } from '@drover/admin';
import { settlesWithin, type Logger } from '@drover/core';
import { z } from 'zod';
import { role } from './reply-schemas/index.js';
import { Refusal } from './responses.js';

export interface Identity {
  role: Role;
  name: string;
  /** `false` hides the data of tasks. */
  data?: boolean;
}

/** Says who sent a request. `false` refuses it, and `undefined` leaves it to the tokens. */
export type Authorize = (request: Request) => Identity | false | undefined | Promise<Identity | false | undefined>;

// Strict, or a misspelt `data` would show everything.
const identity = z.strictObject({ role, name: z.string().min(1), data: z.boolean().optional() });

/** Its `name` is that of its token, or from `authorize`. It has none where neither is needed. */
export type Caller = Omit<Identity, 'name'> & { name?: string };

export interface AccessRules {
  host: string;
  allowedHosts: string[];
  adminToken: string | undefined;
  requireToken: boolean | undefined;
  authorize: Authorize | undefined;
}

const ADVICE_TIME = 1000;
const FORWARDING_HEADER =
  /forwarded|^(?:via|cdn-loop|x-amzn-trace-id)$|(?:real|client|connecting|originating|remote)-(?:ip|addr)|^(?:x-original|x-envoy|tailscale)-/;

/** nginx adds no header unless it is told to, but then it speaks HTTP/1.0, which browsers and curl do not. */
function showsProxy({ headers, httpVersion }: IncomingMessage): boolean {
  return httpVersion === '1.0' || Object.keys(headers).some((name) => FORWARDING_HEADER.test(name));
}

export function isLoopback(host: string): boolean {
  const address = host.toLowerCase().replace(/^\[|\]$/g, '');
  return address === 'localhost' || address === '::1' || (isIPv4(address) && address.startsWith('127.'));
}

const digest = (token: string) => createHash('sha256').update(token).digest();

/** Who may ask, and from where. */
export class Access {
  /** It never goes back to false, so that neither revoking the last token nor an emptied Redis opens the server. */
  private needsToken: boolean;

  /** The requests that came straight to the server's own port. */
  private readonly direct = new WeakSet<Request>();

  constructor(
    private readonly rules: AccessRules,
    private readonly logger: Logger,
  ) {
    const { host, allowedHosts, adminToken, authorize } = rules;
    const { requireToken = allowedHosts.length > 0 || authorize !== undefined } = rules;
    this.needsToken = requireToken || adminToken !== undefined || !isLoopback(host);
  }

  /** For each request that the server's own listener takes. Any other may have come from anywhere. */
  noteArrival(request: Request, incoming: IncomingMessage): void {
    if (!showsProxy(incoming)) this.direct.add(request);
  }

  /** Refuses a name that another site has pointed at this machine, which would make its pages same-origin. */
  checkHost(request: Request): void {
    const { host, allowedHosts } = this.rules;
    if (!isLoopback(host) && allowedHosts.length === 0) return;
    const hostname = URL.parse(`http://${hostOf(request)}`)?.hostname ?? '';
    if (isLoopback(hostname) || allowedHosts.includes(hostname)) return;
    throw new Refusal('FORBIDDEN', `This server does not answer to "${hostname}". Add it to allowedHosts.`);
  }

  /** Refuses what a browser sends on behalf of another site's page. */
  checkOrigin(request: Request): void {
    const site = request.headers.get('sec-fetch-site');
    const origin = request.headers.get('origin');
    const foreignSite = site !== null && site !== 'same-origin' && site !== 'none';
    if (foreignSite || (origin !== null && !this.isOwnOrigin(URL.parse(origin), request))) {
      throw new Refusal('FORBIDDEN', "Requests from another site's page are refused.");
    }
  }

  async authorize(admin: Admin, request: Request, roles: Role[]): Promise<Caller> {
    const caller = await this.identify(admin, request);
    if (roles.includes(caller.role)) return caller;
    throw new Refusal('FORBIDDEN', `This needs the role ${roles.join(' or ')}, and you have ${caller.role}.`);
  }

  private isOwnOrigin(origin: URL | null, request: Request): boolean {
    // A proxy may have replaced the Host that the browser sent.
    return origin !== null && (origin.host === hostOf(request) || this.rules.allowedHosts.includes(origin.hostname));
  }

  private async identify(admin: Admin, request: Request): Promise<Caller> {
    const { authorize } = this.rules;
    const known = authorize && (await ask(authorize, request, this.logger));
    if (known) return known;
    const token = /^Bearer +(\S+)$/i.exec(request.headers.get('authorization') ?? '')?.[1];
    return token === undefined ? this.admitWithoutToken(admin, request) : this.verify(admin, token);
  }

  private async admitWithoutToken(admin: Admin, request: Request): Promise<Caller> {
    const { adminToken, requireToken } = this.rules;
    if (!this.needsToken && (this.direct.has(request) || requireToken === false)) {
      if ((await admin.tokens.list()).length === 0) return { role: 'admin' };
      this.needsToken = true;
    }
    if (adminToken !== undefined || !(await hasNoTokens(admin))) {
      throw new Refusal('UNAUTHORIZED', 'Send "Authorization: Bearer <token>". `drover token create` makes one.');
    }
    const ways =
      this.rules.authorize || requireToken
        ? ''
        : ' A server that is mounted or behind a proxy can take `authorize` instead, or `requireToken: false`.';
    throw new Refusal(
      'UNAUTHORIZED',
      `This needs a token, and none exists. \`drover token create\` makes one.${ways}`,
      'no-tokens',
    );
  }

  private async verify(admin: Admin, token: string): Promise<Caller> {
    const { adminToken } = this.rules;
    if (adminToken && timingSafeEqual(digest(token), digest(adminToken))) return { role: 'admin', name: 'adminToken' };
    const caller = await admin.tokens.verify(token);
    if (!caller) throw new Refusal('UNAUTHORIZED', 'The token is unknown, or has been revoked.');
    this.needsToken = true;
    return caller;
  }
}

/** The application's answer. A fault of its own lets nobody in, and only the log says what it was. */
async function ask(authorize: Authorize, request: Request, logger: Logger): Promise<Identity | undefined> {
  try {
    const answer = await authorize(request);
    if (answer === undefined) return undefined;
    if (answer !== false) {
      const { data, error } = identity.safeParse(answer);
      if (data) return data;
      logger.error({ problem: z.prettifyError(error) }, 'authorize must return { role, name }, false or undefined');
    }
  } catch (error) {
    logger.error({ err: error }, 'authorize failed');
  }
  throw new Refusal('FORBIDDEN', 'You are not allowed to use this server.');
}

/** The answer only chooses the advice in a refusal, so it does not wait long for a Redis that is away. */
async function hasNoTokens(admin: Admin): Promise<boolean> {
  const tokens = admin.tokens.list().catch(() => undefined);
  return (await settlesWithin(tokens, ADVICE_TIME)) && (await tokens)?.length === 0;
}

function hostOf(request: Request): string {
  return request.headers.get('host') ?? new URL(request.url).host;
}
