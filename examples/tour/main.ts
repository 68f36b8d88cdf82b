// What scripts/start runs. The part to read is tour.ts.
import { once } from 'node:events';
import { styleText } from 'node:util';
import { createProducer } from 'drovermq';
import { Fleet, type LogLine } from './fleet.js';
import { tour } from './tour.js';

const fleet = new Fleet();
const interrupted = new Promise<void>((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve());
});
const died = once(fleet, 'died').then(([name]) => Promise.reject(new Error(`${name} ended unexpectedly.`)));

/** Shows what concerns a task, what a handler printed, and any trouble. */
function show({ from, msg, level, task, err }: LogLine): void {
  if (!msg.startsWith('task ') && !['printed', 'warn', 'error'].includes(String(level))) return;
  const text = [task, msg, (err as Error | undefined)?.message].filter((part) => typeof part === 'string').join(': ');
  const line = `    ${from}  ${text}`;
  console.log(process.stdout.isTTY ? styleText('dim', line) : line);
}
fleet.on('line', show);

const log = (level: string) => (fields: object, msg: string) => show({ ...fields, from: 'producer', level, msg });
const logger = { debug() {}, info: log('info'), warn: log('warn'), error: log('error') };

async function run(): Promise<void> {
  console.log('Starting Redis, the dashboard and two workers.');
  await fleet.start();
  console.log(`Dashboard: ${fleet.dashboard}`);
  const producer = createProducer({ redis: fleet.redis, logger });
  await tour(producer, fleet);
  await producer.close();
  if (process.argv.includes('--once')) return console.log('\nThe tour is done.');

  console.log(`
The tour is done, and everything stays up until Ctrl-C.

  Dashboard   ${fleet.dashboard}
  The code    examples/tour/tour.ts and tasks.ts

In another terminal, in this folder:

  alias drover='node dist/cli/src/bin.js'
  drover enqueue sum '{"x":20,"y":22}' --wait
  drover task list --state failed
  drover status --watch
`);
  await interrupted;
}

try {
  await Promise.race([run(), interrupted, died]);
} catch (error) {
  console.error(`The tour failed: ${(error as Error).message}`);
  process.exitCode = 1;
}
await fleet.stop();
process.exit();
