// A task's number says all that there is to know of it, so the processes and the checker agree without a word.

/** Of every 2,000 tasks that a producer sends. The rest are plain. */
const MIX = {
  ordered: 40,
  flaky: 10,
  intercepted: 10,
  delayed: 10,
  cancelled: 10,
  limited: 10,
  awaited: 10,
  saga: 28,
  workflow: 6,
  slow: 3,
  doomed: 1,
};
/** The kinds that the client sends, each in a pattern of its own. */
export const LANES = ['sized', 'bulk', 'rated', 'keyRated', 'adopted', 'fanOut', 'shared'] as const;

export type Lane = (typeof LANES)[number];
export type Kind = 'plain' | keyof typeof MIX | Lane;

const KINDS = Object.entries(MIX).flatMap(([kind, count]) => Array<Kind>(count).fill(kind as Kind));
const PER_LANE = 1e9;
const PER_PROCESS = 1e10;
const KEYS = 7;
/** Retention leaves a run that needs attention alone, so a long soak may make only so many. */
const UNPAID_UNTIL = 50_000;

/** Where a process starts to number the tasks of the mix, or those of a lane. */
export const firstNumber = (serial: number, lane?: Lane) =>
  serial * PER_PROCESS + (lane ? LANES.indexOf(lane) + 1 : 0) * PER_LANE;

/** The multiplier scatters the kinds among the plain tasks. */
export const kindOf = (n: number): Kind =>
  LANES[Math.floor((n % PER_PROCESS) / PER_LANE) - 1] ?? KINDS[((n % 2000) * 777) % 2000] ?? 'plain';

/** Neighbours share a key, so that they are ready together. */
export const keyOf = (n: number) => `${Math.floor(n / PER_PROCESS)}.${Math.floor(n / 2000) % KEYS}`;
export const rateKeyOf = (n: number) => n % 2;

/** Which form a workflow or saga has. It goes with no fate, and not with the pass at which middleware throws. */
export const isFunction = (n: number) => Math.floor(n / 14) % 2 === 1;

export const isUndone = (n: number) => n % 3 === 0;
export const effectsOf = (n: number) =>
  isUndone(n) ? ['reserve', 'ship', 'fail', 'release'] : ['reserve', 'ship', 'confirm'];

const FATES = ['completes', 'declined', 'unpaid', 'cancelled', 'thrown before', 'thrown after', 'completes'] as const;

/** What a saga meets: a last step that fails, an undo that fails too, a cancellation, or middleware that throws. */
export function fateOf(n: number): (typeof FATES)[number] {
  const fate = FATES[n % FATES.length] ?? 'completes';
  return fate === 'unpaid' && n % PER_LANE > UNPAID_UNTIL ? 'declined' : fate;
}
