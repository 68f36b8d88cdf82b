import { MAX_PRIORITY, OVERLAP_POLICIES, type SeriesOptions } from '@drover/core';
import type { Option } from 'commander';
import { usageError } from '../failures.js';
import { duration, flag, integer, list, moment, pairsFlag, type Parser } from '../flags.js';
import type { PlanOptions } from '../import/plan.js';
import { FORMATS } from '../import/row-reader.js';
import { verboseFlag, type GlobalFlags } from '../invocation.js';

export interface EnqueueFlags
  extends
    GlobalFlags,
    Pick<SeriesOptions, 'attempts' | 'backoff' | 'timeout' | 'expiresIn' | 'meta' | 'priority' | 'keepResult'>,
    Pick<SeriesOptions, 'name' | 'overlap' | 'catchUp' | 'startAt' | 'endAt' | 'limit'>,
    Omit<PlanOptions, 'template' | 'schema'> {
  queue?: string;
  module?: string;
  /** Commander makes it true unless `--no-input` is given. */
  input: boolean;
  dryRun?: boolean;
  in?: number;
  at?: Date;
  uniqueFor?: number;
  debounce?: string;
  debounceWait?: number;
  id?: string;
  wait?: boolean;
  waitTimeout?: number;
  every?: number;
  cron?: string;
  timezone?: string;
  file?: string;
  template?: string;
  encoding?: string;
  ids?: boolean;
}

export type Mode = 'one' | 'series' | 'bulk';

const catchUp: Parser = (text, name) => (text === 'once' || text === 'none' ? text : integer(1)(text, name));

const delimiter: Parser = (text) => {
  if (text === '' || /["\n]/.test(text)) throw usageError('--delimiter cannot be empty, a quote or a line break.');
  return text === 'tab' || text === '\\t' ? '\t' : text;
};

/** Each group of flags, with the modes in which it means something. */
const GROUPS: { heading: string; modes: Mode[]; options: () => Option[] }[] = [
  {
    heading: 'Options:',
    modes: ['one', 'series', 'bulk'],
    options: () => [
      flag('-q, --queue <name>', 'by default, the one under which a worker has registered the task'),
      flag('--module <path>', "take the task's definition from this module, and check inputs against its schema"),
      flag('--priority <n>', 'lower runs sooner; 0 by default', integer(-MAX_PRIORITY, MAX_PRIORITY)),
      flag('--attempts <n>', "in place of the definition's", integer(1)),
      flag('--backoff <duration>', 'the first pause between attempts', duration),
      flag('--timeout <duration>', 'for one attempt', duration),
      flag('--expires-in <duration>', 'expire if not started this long after it is due', duration),
      flag('--keep-result <duration>', "keep the outcome this long, whatever the queue's retention", duration),
      flag('--key <key>', "in place of the definition's key.of; with --file, {{column}} works"),
      pairsFlag('--meta <name=value>', 'for ctx.meta'),
      verboseFlag(),
      flag('--no-input', 'the task takes no input, so leave stdin alone'),
    ],
  },
  {
    heading: 'One task, or each of many:',
    modes: ['one', 'bulk'],
    options: () => [
      flag('--in <duration>', 'run after this long: 90s, 2h', duration).conflicts('at'),
      flag('--at <time>', 'run at this time: 2030-01-31T08:00:00Z', moment),
      flag('--unique <key>', 'make no second task while one with this key is unfinished; with --file, {{column}}'),
      flag('--unique-for <duration>', 'hold that key for this long instead', duration),
      flag('--wait', 'wait for it to end, and print its result; with --file, make a fan-out and show its progress'),
      flag('--wait-timeout <duration>', 'give up waiting after this long', duration).implies({ wait: true }),
      flag('--dry-run', 'print each input as a line of JSON, and enqueue nothing').conflicts(['wait', 'ids']),
    ],
  },
  {
    heading: 'One task:',
    modes: ['one'],
    options: () => [
      flag('--debounce <key>', 'a burst with this key becomes one run'),
      flag('--debounce-wait <duration>', 'the quiet that ends a burst', duration),
      flag('--id <uuid>', 'send a task whose outcome was unknown again, without doubling it'),
    ],
  },
  {
    heading: 'A series:',
    modes: ['series'],
    options: () => [
      flag('--every <duration>', 'repeat at this interval', duration).conflicts(['cron', 'timezone']),
      flag('--cron <expression>', 'repeat by a cron expression of 5 or 6 fields'),
      flag('--timezone <zone>', 'for --cron; UTC by default'),
      flag('--name <name>', 'its identity: the same name replaces the series'),
      flag('--overlap <policy>', 'while a run is unfinished; skip by default').choices(OVERLAP_POLICIES),
      flag('--catch-up <policy>', 'after downtime: once (the default), none or a number of slots', catchUp),
      flag('--start-at <time>', 'its first run', moment),
      flag('--end-at <time>', 'no run after this', moment),
      flag('--limit <n>', 'end after this many runs', integer(1)),
    ],
  },
  {
    heading: 'Many tasks:',
    modes: ['bulk'],
    options: () => [
      flag('-f, --file <path>', 'a task for each row of a JSON array, JSON Lines or CSV file; - is stdin'),
      flag('--format <format>', 'by default from the extension, or else the first character').choices(FORMATS),
      flag('--template <json>', 'the input, with {{column}} or {{column|type}} in its strings; or @file'),
      flag('--encoding <name>', 'utf-8 by default'),
      flag('--delimiter <character>', 'by default comma, semicolon, tab or bar, whichever fits', delimiter),
      flag('--header-line <n>', 'the line with the column names', integer(1)).conflicts('columns'),
      flag('--columns <list>', 'the column names, for a file that has none', list),
      flag('--all-rows', 'take a row that looks like units, a total or a second header for a task too'),
      flag('--decimal <mark>', 'how {{column|number}} is written').choices(['point', 'comma']),
      flag('--skip <n>', 'leave out the first rows, to go on after a failure', integer(0)),
      flag('--ids', "print each task's id, in the order of the rows"),
    ],
  },
];

const MODE_NAMES: Record<Mode, string> = {
  one: 'a single task',
  series: 'a series (--every, --cron)',
  bulk: 'many tasks (--file, or rows on stdin)',
};

export function enqueueOptions(): Option[] {
  return GROUPS.flatMap(({ heading, options }) => options().map((option) => option.helpGroup(heading)));
}

export function hasFlagOnlyFor(flags: EnqueueFlags, mode: Mode): boolean {
  return GROUPS.filter(({ modes }) => modes.every((other) => other === mode)).some(({ options }) =>
    options().some((option) => option.attributeName() in flags),
  );
}

/** A flag that would be ignored is refused. */
export function checkFlagsFit(flags: EnqueueFlags, mode: Mode): void {
  for (const { modes, options } of GROUPS.filter((group) => !group.modes.includes(mode))) {
    const misfit = options().find((option) => option.attributeName() in flags);
    if (!misfit) continue;
    throw usageError(
      `${misfit.long} is for ${modes.map((name) => MODE_NAMES[name]).join(' or ')}, not ${MODE_NAMES[mode]}.`,
    );
  }
  const notForFanOuts = (['in', 'at', 'unique'] as const).find((name) => flags[name] !== undefined);
  if (mode === 'bulk' && flags.wait && notForFanOuts) {
    throw usageError(`With many tasks --wait makes a fan-out, whose children take no --${notForFanOuts}.`);
  }
  if (flags.uniqueFor !== undefined && flags.unique === undefined) throw usageError('--unique-for needs --unique.');
  if ((flags.debounce === undefined) !== (flags.debounceWait === undefined)) {
    throw usageError('--debounce and --debounce-wait go together.');
  }
}
