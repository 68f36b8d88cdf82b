// The program behind scripts/chaos.
import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { toMillis } from '@drover/core';
import { runChaos, type Plan, type Sample } from './chaos.js';
import { RULES, type Violation } from './checker.js';
import { LANES } from './kinds.js';
import { canBuildFirstRelease, NO_HISTORY } from './releases.js';
import { figure, printTable } from './tables.js';
import { LONG_OUTAGE, RESTART, TOPOLOGIES } from './venue.js';

const USAGE = `Usage: scripts/chaos [options]

  --tasks N        at least this many tasks (1000000)
  --faults N       at least this many faults (200)
  --rate N         tasks a second, at most (8000; 2000 in a soak)
  --topology NAME  single, sentinel or cluster (single)
  --mbits N        the bandwidth of each process's link to a single server (50; 0 for no bound)
  --release NAME   current; first, to see what that fails of today's guarantees;
                   or rolling, from the first to the current and back (current)
  --patience TIME  how long a result or the drain may take (3m)
  --seed N         repeats a run's faults, though not their timing
  --soak DURATION  such as 10m: no process is replaced, and memory must level off
  --outbox         the Postgres outbox instead, with --tasks (100000), --faults (100), --rate (1000) and --seed
  --no-install     use the dependencies that are there`;
const RELEASES = ['current', 'first', 'rolling'] as const;
const MAX_GROWTH = 1.15;

const text = { type: 'string' } as const;
const flag = { type: 'boolean' } as const;
const options = {
  tasks: text,
  faults: text,
  rate: text,
  topology: text,
  mbits: text,
  release: text,
  patience: text,
  seed: text,
  soak: text,
};

function readPlan(): Plan {
  const { values } = parseArgs({ options: { ...options, help: flag, 'no-install': flag } });
  if (values.help) {
    console.log(USAGE);
    process.exit();
  }
  const count = (name: keyof typeof options, fallback: number) => {
    if (!/^\d+$/.test(values[name] ?? '0')) throw new Error(`--${name} must be a whole number.`);
    return Number(values[name] ?? fallback);
  };
  const topology = TOPOLOGIES.find((name) => name === (values.topology ?? 'single'));
  if (!topology) throw new Error(`--topology must be one of ${TOPOLOGIES.join(', ')}.`);
  const release = RELEASES.find((name) => name === (values.release ?? 'current'));
  if (!release) throw new Error(`--release must be one of ${RELEASES.join(', ')}.`);
  if (release !== 'current' && !canBuildFirstRelease()) throw new Error(NO_HISTORY);
  // The first release does not get large payloads through a slow link.
  const bandwidth = count('mbits', release === 'rolling' ? 0 : 50) * 125_000 || undefined;
  const patience = values.patience === undefined ? undefined : toMillis(values.patience, '--patience', 1000);
  const plan = { seed: count('seed', randomInt(1e6)), topology, release, bandwidth, patience, lease: 2000 };
  if (values.soak) {
    const uses = (name: string) =>
      !/SIGKILL|SIGTERM|killed|failover/.test(name) && ![LONG_OUTAGE, RESTART].includes(name);
    const size = { tasks: 0, faults: 0, duration: toMillis(values.soak, '--soak', 30_000), rate: count('rate', 2000) };
    return {
      ...plan,
      ...size,
      roles: ['producer', 'worker', 'worker', 'scheduler', 'client'],
      // The memory that large payloads take and give back would hide a leak.
      lanes: LANES.filter((lane) => lane !== 'sized'),
      rest: 8000,
      keepFailed: 100,
      uses,
    };
  }
  const size = { tasks: count('tasks', 1e6), faults: count('faults', 200), rate: count('rate', 8000) };
  const roles: Plan['roles'] = ['producer', 'producer', 'worker', 'worker', 'scheduler', 'scheduler', 'client'];
  return { ...plan, ...size, roles, rest: 700, uses: (name) => name !== LONG_OUTAGE || size.faults >= 100 };
}

/** Prints the median of each fifth of the run. The last must be level with the middle one. */
function judgeMemory(samples: Sample[]): Violation[] {
  const medianOf = (holder: string, fifth: number) => {
    const part = samples.slice((fifth * samples.length) / 5, ((fifth + 1) * samples.length) / 5);
    return part.map(({ memory }) => memory[holder] ?? 0).sort((a, b) => a - b)[part.length >> 1] ?? 0;
  };
  const holders = Object.keys(samples.at(-1)?.memory ?? {});
  const fifths = [0, 1, 2, 3, 4];
  printTable([
    ['MB, by fifth of the run', ...fifths.map((fifth) => String(fifth + 1))],
    ...holders.map((holder) => [holder, ...fifths.map((fifth) => (medianOf(holder, fifth) / 1e6).toFixed(1))]),
  ]);
  return holders.filter((one) => medianOf(one, 4) > MAX_GROWTH * medianOf(one, 2)).map((one) => ['memory', one]);
}

let plan: Plan;
try {
  plan = readPlan();
} catch (error) {
  console.error(`${(error as Error).message}\n\n${USAGE}`);
  process.exit(2);
}
// The servers end with this process, which a signal's default action would not let them know.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(130));

console.log(`Seed ${plan.seed}, topology ${plan.topology}, release ${plan.release}`);
const samples: Sample[] = [];
const { tally, violations, faults, logged, elapsed } = await runChaos({
  ...plan,
  onSample(sample) {
    if (samples.push(sample) % 15 > 0) return;
    console.error(`${figure(sample.elapsed / 1000)} s: ${figure(sample.acknowledged)} tasks, ${sample.faults} faults`);
  },
});

const names = [...new Set(faults.map(({ name }) => name))].sort();
const times = (name: string) => figure(faults.filter((fault) => fault.name === name).length);
printTable([['Fault', 'times'], ...names.map((name) => [name, times(name)]), ['all', figure(faults.length)]]);
printTable([['Logged', 'lines'], ...Array.from(logged, ([line, count]) => [line, figure(count)])]);
if (plan.duration) violations.push(...judgeMemory(samples));
printTable([
  ['seconds', figure(elapsed / 1000)],
  ['tasks acknowledged', figure(tally.acknowledged + tally.resent)],
  ['  after OUTCOME_UNKNOWN and a resend', figure(tally.resent)],
  ['tasks prefetched', figure(tally.prefetched)],
  ['tasks refused (NOT_SENT, REDIS_FULL)', figure(tally.refused)],
  ['tasks failed for losing their lease too often', figure(tally.buried)],
  ['stalls of Redis or the machine', figure(tally.stalls)],
  ['reruns', figure(tally.reruns)],
  ['workflows', figure(tally.workflows)],
  ['  that were functions', figure(tally.functions)],
  ['  that need attention', figure(tally.flagged)],
  ['  that both releases worked on', figure(tally.handedOver)],
  ['watched tasks', figure(tally.watches)],
  ['awaited results', figure(tally.results)],
  ['starts under a rate limit', figure(tally.grants)],
  ['schedule slots', figure(tally.slots)],
]);
const rules = Object.entries(RULES).filter(([rule]) => rule !== 'memory' || plan.duration);
const breaches = (rule: string) => violations.filter(([broken]) => broken === rule);
printTable([['Check', 'found'], ...rules.map(([rule, title]) => [title, figure(breaches(rule).length)])]);
for (const [rule, detail] of rules.flatMap(([rule]) => breaches(rule).slice(0, 4))) console.log(`\n${rule}: ${detail}`);
if (violations.length > 0) {
  for (const { name, from, to, harms } of faults) console.error(figure(from), figure(to), name, JSON.stringify(harms));
}
console.log(`\n${violations.length > 0 ? 'FAILED' : 'Passed'} with seed ${plan.seed}`);
process.exitCode = violations.length > 0 ? 1 : 0;
