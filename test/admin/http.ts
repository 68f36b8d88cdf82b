import { createServer, type ServerOptions } from 'drovermq/server';
import { onTestFinished } from 'vitest';

export interface Sent {
  body?: unknown;
  token?: string;
  headers?: Record<string, string>;
}

/** A server that is called without a socket, as a host application calls it. */
export function openServer(options: ServerOptions) {
  const server = createServer({ port: 0, timeout: '30s', requireToken: false, ...options });
  onTestFinished(() => server.stop());

  /** `line` is a method and a path. One that does not start with a slash is under /api/v1. */
  async function call(line: string, { body, token, headers }: Sent = {}) {
    const [method, path] = line.split(' ') as [string, string];
    const response = await server.fetch(
      new Request(new URL(path, 'http://localhost/api/v1/'), {
        method,
        body: body === undefined ? undefined : typeof body === 'string' ? body : JSON.stringify(body),
        headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }), ...headers },
      }),
    );
    const isJson = response.headers.get('content-type') === 'application/json';
    const text = await response.text();
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }
  return { server, call };
}
