import { median, type Scenario, type Target } from '../harness.js';
import type { Figures } from './protocol.js';

/** Each contender's figures in one round. */
export type Round = Record<string, Figures>;

export interface Comparison extends Target {
  figure: string;
  of: string;
  median: number;
  lowest: number;
  highest: number;
  /** Absent where there is no target. */
  met?: boolean;
}

export interface Summary {
  name: string;
  title: string;
  medians: Round;
  comparisons: Comparison[];
  rounds: Round[];
}

export function summarize({ name, title, contenders, targets }: Scenario, rounds: Round[]): Summary {
  const names = Object.keys(contenders);
  const [first = '', ...others] = names;
  const medians = Object.fromEntries(names.map((contender) => [contender, mediansOf(contender, rounds)]));
  const untargeted = others
    .filter((other) => 'rate' in (medians[other] ?? {}) && 'rate' in (medians[first] ?? {}))
    .filter((other) => !targets.some(({ of, against }) => of === other || against === other))
    .map((against) => ({ against }));
  const comparisons = [...targets, ...untargeted].map((target) =>
    compare({ figure: 'rate', of: first, ...target }, rounds),
  );
  return { name, title, medians, comparisons, rounds };
}

function mediansOf(contender: string, rounds: Round[]): Figures {
  const figures = Object.keys(rounds[0]?.[contender] ?? {});
  return Object.fromEntries(
    figures.map((figure) => [figure, median(rounds.map((round) => round[contender]?.[figure] ?? NaN))]),
  );
}

/** Ratios are taken within a round, so that a slow minute of the machine weighs on both sides. */
function compare(target: Target & { figure: string; of: string }, rounds: Round[]): Comparison {
  const { figure, of, against, atLeast, atMost } = target;
  const values = rounds.map(
    (round) => (round[of]?.[figure] ?? NaN) / (against === undefined ? 1 : (round[against]?.[figure] ?? NaN)),
  );
  const middle = median(values);
  const spread = { ...target, median: middle, lowest: Math.min(...values), highest: Math.max(...values) };
  if (atLeast === undefined && atMost === undefined) return spread;
  return { ...spread, met: middle >= (atLeast ?? -Infinity) && middle <= (atMost ?? Infinity) };
}
