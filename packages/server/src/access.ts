import { createHash, timingSafeEqual } from 'node:crypto';
import { isIPv4 } from 'node:net';
import type { Admin, Role } from '@drover/admin';
import { Refusal } from './responses.js';

export interface Caller {
  role: Role;
  /** Of its token. Absent where none is needed. */
  name?: string;
}

export interface AccessRules {
  host: string;
  allowedHosts: string[];
  adminToken: string | undefined;
  requireToken: boolean;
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

  constructor(private readonly rules: AccessRules) {
    this.needsToken = rules.requireToken || rules.adminToken !== undefined || !isLoopback(rules.host);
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
    const caller = await this.identify(admin, request.headers.get('authorization'));
    if (roles.includes(caller.role)) return caller;
    throw new Refusal('FORBIDDEN', `This needs the role ${roles.join(' or ')}, and the token has ${caller.role}.`);
  }

  private isOwnOrigin(origin: URL | null, request: Request): boolean {
    // A proxy may have replaced the Host that the browser sent.
    return origin !== null && (origin.host === hostOf(request) || this.rules.allowedHosts.includes(origin.hostname));
  }

  private async identify(admin: Admin, authorization: string | null): Promise<Caller> {
    const token = /^Bearer +(\S+)$/i.exec(authorization ?? '')?.[1];
    if (token === undefined) {
      if (!this.needsToken && (await admin.tokens.list()).length > 0) this.needsToken = true;
      if (!this.needsToken) return { role: 'admin' };
      throw new Refusal('UNAUTHORIZED', 'Send "Authorization: Bearer <token>". `drover token create` makes one.');
    }
    const { adminToken } = this.rules;
    if (adminToken && timingSafeEqual(digest(token), digest(adminToken))) return { role: 'admin', name: 'adminToken' };
    const caller = await admin.tokens.verify(token);
    if (!caller) throw new Refusal('UNAUTHORIZED', 'The token is unknown, or has been revoked.');
    this.needsToken = true;
    return caller;
  }
}

function hostOf(request: Request): string {
  return request.headers.get('host') ?? new URL(request.url).host;
}
