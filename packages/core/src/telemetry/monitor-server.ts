import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Registry } from 'prom-client';
import { messageOf } from '../errors/error-record.js';
import { DroverError } from '../errors/drover-error.js';
import { checkInteger, checkName } from '../errors/validate.js';

/** The options of a worker or scheduler that say where it is monitored. */
export interface MetricsOptions {
  /** Serves `/metrics`, `/healthz` and `/readyz`. 0 picks a free port. */
  metricsPort?: number;
  /** All interfaces by default. */
  metricsHost?: string;
}

export function checkMetricsOptions({ metricsPort, metricsHost }: MetricsOptions): MetricsOptions {
  if (metricsPort !== undefined) checkInteger(metricsPort, 'metricsPort', 0, 65_535);
  if (metricsHost !== undefined) checkName(metricsHost, 'metricsHost');
  return { metricsPort, metricsHost };
}

interface MonitorOptions {
  port: number;
  host?: string;
  registry: Registry;
  /** Each returns what is wrong, or nothing. */
  health: () => string | undefined;
  readiness: () => string | undefined;
}

/** Serves `/metrics`, `/healthz` and `/readyz` for a worker or scheduler. */
export async function startMonitorServer({ port, host, registry, health, readiness }: MonitorOptions) {
  const verdict = (problem: string | undefined): [number, string] => [problem ? 503 : 200, `${problem ?? 'ok'}\n`];

  async function answer(path: string | undefined): Promise<[status: number, body: string]> {
    if (path === '/metrics') return [200, await registry.metrics()];
    if (path === '/healthz') return verdict(health());
    if (path === '/readyz') return verdict(readiness());
    return [404, 'Try /metrics, /healthz or /readyz.\n'];
  }

  const server = createServer((request, response) => {
    const path = request.url?.split('?')[0];
    void answer(path)
      .catch((error): [number, string] => [500, `${messageOf(error)}\n`])
      .then(([status, body]) => {
        const type = path === '/metrics' ? registry.contentType : 'text/plain; charset=utf-8';
        response.writeHead(status, { 'content-type': type }).end(body);
      });
  });
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    throw new DroverError('INVALID_ARGUMENT', `Cannot listen on metricsPort ${port}: ${messageOf(cause)}`, { cause });
  }
  return {
    port: (server.address() as AddressInfo).port,
    close: async () => {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
