import type { Admin, QueueReport } from '@drover/admin';
import { isUnanswered, pause } from '@drover/core';
import type { Command } from 'commander';
import { usageError } from '../failures.js';
import { duration, flag } from '../flags.js';
import { addAdminCommand, type Invocation } from '../invocation.js';
import { stopSignal } from '../signals.js';
import { write } from '../terminal/output.js';
import { paint, plural, printable } from '../terminal/text.js';
import { formatNodes } from './node-views.js';
import { formatQueues } from './queue-views.js';

interface Flags {
  watch?: boolean;
  interval?: number;
}

type Status = Awaited<ReturnType<typeof readStatus>>;

const MIN_INTERVAL = 100;

export function addStatusCommand(program: Command): void {
  addAdminCommand(
    program,
    {
      usage: 'status',
      summary: 'show the queues and the nodes',
      options: [
        flag('-w, --watch', 'keep showing them, with throughput, until Ctrl-C'),
        flag('--interval <duration>', 'between updates; 1s by default', duration).implies({ watch: true }),
      ],
      examples: ['status', 'status --watch', `status --json | jq '.queues[] | {name, waiting: .counts.waiting}'`],
    },
    (invocation: Invocation<Flags>) =>
      invocation.flags.watch ? watch(invocation) : invocation.show(readStatus(invocation.admin), formatStatus),
  );
}

async function readStatus(admin: Admin) {
  const [time, format, queues, nodes] = await Promise.all([
    admin.time(),
    admin.format(),
    admin.queues.list(),
    admin.nodes.list(),
  ]);
  return { namespace: admin.namespace, format, time, queues, nodes };
}

async function watch({ admin, flags: { interval = 1000, json }, print }: Invocation<Flags>): Promise<void> {
  if (interval < MIN_INTERVAL) throw usageError(`--interval must be at least ${MIN_INTERVAL}ms.`);
  const stopping = stopSignal();
  const show = (data: unknown, text: string) =>
    process.stdout.isTTY && !json ? redraw(text) : print(data, `${text}\n`);
  let previous: Status | undefined;
  while (!stopping.aborted) {
    try {
      const status = await readStatus(admin);
      await show(status, formatStatus(status, previous));
      previous = status;
    } catch (error) {
      // An outage is when one most wants to keep watching. At the start it is more likely a wrong address.
      if (!previous || !isUnanswered(error)) throw error;
      const text = `${paint('red', printable(error.message))}\n\n${formatStatus(previous)}`;
      await show({ error: { code: error.code, message: error.message } }, text);
    }
    await pause(interval, stopping);
  }
}

/** Overwrites the screen line by line, which does not flicker, with wrapping off so that it cannot scroll. */
function redraw(text: string): Promise<void> {
  const lines = text.split('\n').slice(0, (process.stdout.rows || Infinity) - 1);
  return write(`\x1b[H\x1b[?7l${lines.map((line) => `\x1b[K${line}\n`).join('')}\x1b[J\x1b[?7h`);
}

function formatStatus({ namespace, format, time, queues, nodes }: Status, previous?: Status): string {
  const throughput = (queue: QueueReport) => {
    const before = previous?.queues.find(({ name }) => name === queue.name)?.totals;
    if (!previous || !before) return undefined;
    const ended = queue.totals.completed + queue.totals.failed - before.completed - before.failed;
    const seconds = Math.max(1, time.getTime() - previous.time.getTime()) / 1000;
    return Math.max(0, Math.round((ended / seconds) * 10) / 10);
  };
  const live = nodes.filter(({ state }) => state !== 'dead').length;
  const heading = `${printable(namespace)}: ${plural(queues.length, 'queue')}, ${plural(live, 'live node')}`;
  const at = paint('dim', `at ${time.toISOString().slice(0, 19)}Z, in format ${format}`);
  return [`${paint('bold', heading)} ${at}`, formatQueues(queues, previous && throughput), formatNodes(nodes)].join(
    '\n\n',
  );
}
