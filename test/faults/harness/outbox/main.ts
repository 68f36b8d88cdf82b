// The program behind scripts/chaos --outbox.
import { randomInt } from 'node:crypto';
import { Command } from 'commander';
import { integer } from '../../../../packages/cli/src/flags.js';
import { figure, printTable } from '../tables.js';
import { OUTBOX_RULES } from './checker.js';
import { runOutboxChaos, type OutboxPlan } from './run.js';

const program = new Command('scripts/chaos').option('--outbox').option('--no-install');
for (const [name, fallback] of Object.entries({ tasks: 100_000, faults: 100, rate: 1000, seed: randomInt(1e6) })) {
  program.option(`--${name} <n>`, '', (text) => integer(0)(text, `--${name}`), fallback);
}
const plan = program.parse().opts<OutboxPlan>();
// The servers end with this process, which a signal's default action would not let them know.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(130));

console.log(`Seed ${plan.seed}, outbox`);
const { violations, faults, committed, runs } = await runOutboxChaos(plan);
const times = (name: string) => figure(faults.filter((fault) => fault === name).length);
printTable([['Fault', 'times'], ...[...new Set(faults)].sort().map((name) => [name, times(name)])]);
printTable([
  ['tasks committed', figure(committed)],
  ['runs', figure(runs)],
]);
const found = (rule: string) => figure(violations.filter(([broken]) => broken === rule).length);
printTable([['Check', 'found'], ...Object.entries(OUTBOX_RULES).map(([rule, title]) => [title, found(rule)])]);
for (const [rule, detail] of violations.slice(0, 10)) console.log(`\n${rule}: ${detail}`);
console.log(`\n${violations.length > 0 ? 'FAILED' : 'Passed'} with seed ${plan.seed}`);
process.exitCode = violations.length > 0 ? 1 : 0;
