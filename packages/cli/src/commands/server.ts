import { pick } from '@drover/core';
import type { ServerOptions } from '@drover/server';
import type { Command } from 'commander';
import { connectionOf, lockServersFlag } from '../connection.js';
import { integer, list, port, setting, toggle, toggled } from '../flags.js';
import { addCommand, type GlobalFlags } from '../invocation.js';
import { logOptions, openLog, serve } from '../services/serve.js';
import { stopSignal } from '../signals.js';
import type { LogFlags } from '../terminal/logger.js';

type Flags = GlobalFlags & LogFlags & ServerOptions;

export function addServerCommand(program: Command): void {
  addCommand(
    program,
    {
      usage: 'server',
      summary: "serve the dashboard, the HTTP API and the fleet's metrics",
      details:
        'Any address but loopback needs a token: one from `drover token create`, or DROVER_ADMIN_TOKEN ' +
        '(which has no flag, since other users can read a command line).',
      options: [
        setting('--host <host>', 'the address to listen on; 127.0.0.1 by default'),
        setting('-p, --port <port>', '7420 by default; 0 is any free one', port),
        setting('--allowed-hosts <list>', 'the host names that it is reached by', list),
        toggle('--public-metrics', 'serve /metrics without a token'),
        toggle('--require-token', 'ask for a token even on loopback, and before any exists'),
        toggle('--no-require-token', 'while none exists, ask for none behind a proxy that has its own sign-in'),
        setting('--max-body-size <bytes>', 'the largest request; 1 MiB by default', integer(1)),
        lockServersFlag(),
        ...logOptions(),
      ],
      examples: ['server', 'server --host 0.0.0.0 --allowed-hosts drover.example.com'],
    },
    async (flags: Flags) => {
      const stopping = stopSignal();
      const logger = await openLog(flags);
      const { createServer } = await import('@drover/server');
      const server = createServer({
        ...connectionOf(flags),
        ...pick(flags, ['host', 'port', 'allowedHosts', 'maxBodySize', 'lockServers']),
        publicMetrics: toggled(flags.publicMetrics, 'DROVER_PUBLIC_METRICS'),
        requireToken: toggled(flags.requireToken, 'DROVER_REQUIRE_TOKEN'),
        adminToken: process.env.DROVER_ADMIN_TOKEN,
        logger,
      });
      const start = () => server.start().then(() => logger.info({ url: server.url }, 'server listening'));
      await serve({ start, stop: () => server.stop() }, stopping, logger);
    },
  );
}
