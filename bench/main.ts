import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { openArena, type Arena } from './runner/arena.js';
import { findScenarios, type Entry } from './runner/catalogue.js';
import { formatSummary, formatVerdict } from './runner/report.js';
import { summarize, type Round, type Summary } from './runner/summary.js';

interface Options {
  rounds: number;
  scale: number;
  only?: string;
  json?: string;
  cpuProf?: string;
  source?: boolean;
  check?: boolean;
  list?: boolean;
}

const program = new Command('scripts/bench')
  .description('Runs Drover and its peers by turns on a private Redis, and prints the medians of paired ratios.')
  .argument('[names...]', 'scenarios, or files in bench/scenarios (all by default)')
  .option('--list', 'list the scenarios')
  .option('--rounds <count>', 'runs of each contender', positive, 5)
  .option('--scale <factor>', 'multiply the amount of work, such as by 0.05 for a smoke run', positive, 1)
  .option('--only <contenders>', 'run only these, separated by commas')
  .option('--json <file>', 'also write every figure of every round to this file')
  .option('--cpu-prof <folder>', "write CPU profiles here, and print Node's and Redis's largest costs")
  .option('--source', 'measure the source even if there is a built package')
  .option('--check', 'exit with 1 if a target is missed')
  .option('--no-install', 'do not install and build first')
  .action(benchmark);

// Exiting, unlike dying of a signal, takes Redis and the contender along.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(130));
await program.parseAsync().catch((error: Error) => program.error(error.message));

async function benchmark(names: string[], options: Options): Promise<void> {
  const scenarios = (await findScenarios(names)).map((scenario) => narrow(scenario, options.only?.split(',')));
  if (options.list) return scenarios.forEach(({ name, title }) => console.log(`${name.padEnd(24)}${title}`));
  if (options.cpuProf) mkdirSync(options.cpuProf, { recursive: true });

  const built = !options.source && existsSync(new URL('../dist/entries/src/index.js', import.meta.url));
  const arena = await openArena(built);
  const setting = [
    `Node ${process.versions.node}, Redis ${arena.redisVersion}, ${cpus().length} × ${cpus()[0]?.model}`,
    `${built ? 'built package' : 'source'}, rounds: ${options.rounds}, scale: ${options.scale}`,
  ].join('; ');
  console.log(`${setting}\nFigures are medians. "Node µs" and "Redis µs" are CPU time per task.`);

  const summaries: Summary[] = [];
  for (const scenario of scenarios) {
    try {
      const summary = summarize(scenario, await play(scenario, arena, options));
      console.log(formatSummary(summary));
      summaries.push(summary);
    } catch (error) {
      console.error(`\n${scenario.name} failed: ${String(error)}`);
      process.exitCode = 1;
    }
    if (options.json) writeFileSync(options.json, JSON.stringify({ setting, scenarios: summaries }, null, 2));
  }
  await arena.close();
  console.log(formatVerdict(summaries));
  const missed = summaries.some(({ comparisons }) => comparisons.some(({ met }) => met === false));
  if (options.check && missed) process.exitCode = 1;
}

async function play(scenario: Entry, arena: Arena, { rounds, scale, cpuProf }: Options): Promise<Round[]> {
  const { name, file, latency, maxRounds = Infinity } = scenario;
  const order = Object.keys(scenario.contenders);
  const played: Round[] = [];
  while (played.length < Math.min(rounds, maxRounds)) {
    const round: Round = {};
    for (const contender of order) {
      const profile = cpuProf && resolve(cpuProf, `${name}.${contender.replaceAll(/\W+/g, '-')}.cpuprofile`);
      const { figures, notes } = await arena.run({ file, scenario: name, contender, scale, profile }, latency);
      if (notes.length > 0) console.log([`\n${name}, ${contender}`, ...notes].join('\n  '));
      round[contender] = figures;
    }
    played.push(round);
    // Nobody always goes first.
    order.reverse();
  }
  return played;
}

function narrow(scenario: Entry, only: string[] | undefined): Entry {
  if (!only) return scenario;
  const [first] = Object.keys(scenario.contenders);
  return {
    ...scenario,
    contenders: Object.fromEntries(Object.entries(scenario.contenders).filter(([name]) => only.includes(name))),
    targets: scenario.targets.filter(({ of = first, against = of }) =>
      [of, against].every((name) => name !== undefined && only.includes(name)),
    ),
  };
}

function positive(text: string): number {
  const value = Number(text);
  if (Number.isFinite(value) && value > 0) return value;
  throw new InvalidArgumentError('It must be a number above 0.');
}
