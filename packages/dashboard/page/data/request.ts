import { toSearch, type Query } from '../route.js';
import { createStore } from './store.js';

/** A report as it arrives in JSON. */
export type Wire<Value> = Value extends Date
  ? string
  : Value extends object
    ? { [Key in keyof Value]: Wire<Value[Key]> }
    : Value;

export class ApiError extends Error {
  constructor(
    message: string,
    readonly status?: number,
    readonly code?: string,
  ) {
    super(message);
  }
}

const TIMEOUT = 20_000;
// By path, since one origin may serve the dashboards of several deployments.
const TOKEN_KEY = `drover.token:${location.pathname}`;

interface Access {
  /** It lasts as long as the tab. */
  token: string;
  /** Why the page is shut out: it lacks a token, none exists yet, or something in front of the server wants a sign-in. */
  wanted?: 'token' | 'first-token' | 'elsewhere';
}

export const access = createStore<Access>({ token: sessionStorage.getItem(TOKEN_KEY) ?? '' });

export function setToken(token: string): void {
  sessionStorage.setItem(TOKEN_KEY, token);
  access.set({ token });
}

export interface RequestOptions {
  query?: Query;
  body?: unknown;
  /** In place of `body`: text that is JSON already. */
  json?: string;
  signal?: AbortSignal;
  /** For work that grows with a queue's size, where a long silence is no sign of trouble. */
  untimed?: boolean;
}

export async function request<Reply = void>(...call: Parameters<typeof send>): Promise<Wire<Reply>> {
  const response = await send(...call);
  return (response.status === 204 ? undefined : await response.json()) as Wire<Reply>;
}

/** Resolves with a response that is no failure, whose body is still to be read. */
export async function send(
  method: string,
  path: string,
  { query, body, json = JSON.stringify(body), signal, untimed }: RequestOptions = {},
): Promise<Response> {
  const { token } = access.get();
  const response = await fetch(`api/v1/${path}${toSearch(query)}`, {
    method,
    headers: {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(json !== undefined && { 'content-type': 'application/json' }),
    },
    body: json,
    signal: AbortSignal.any([...(untimed ? [] : [AbortSignal.timeout(TIMEOUT)]), ...(signal ? [signal] : [])]),
  }).catch(() => {
    throw new ApiError(`The server does not answer.${method === 'GET' ? '' : ' The change may have been made.'}`);
  });

  if (response.ok) return response;
  // A proxy in front of the server answers with pages of its own.
  const failure = ((await response.json().catch(() => undefined)) as { error?: Failure } | undefined)?.error;
  // The first refusal aborts the page's other requests, whose bodies are then unread.
  if (response.status === 401 && token === access.get().token && !signal?.aborted) {
    access.set({ token, wanted: wantedBy(response, failure) });
  }
  throw new ApiError(failure?.message ?? `The server answered ${response.status}.`, response.status, failure?.code);
}

interface Failure {
  code?: string;
  message?: string;
  reason?: string;
}

function wantedBy({ headers }: Response, failure: Failure | undefined): Access['wanted'] {
  if (failure?.code !== 'UNAUTHORIZED' && !headers.get('www-authenticate')?.startsWith('Bearer')) return 'elsewhere';
  return failure?.reason === 'no-tokens' ? 'first-token' : 'token';
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));
