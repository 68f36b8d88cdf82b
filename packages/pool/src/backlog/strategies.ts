import { checkBoolean, checkFunction, checkName, invalid } from '@drover/core';
import type { ProcessInfo, WorkInfo } from '../types.js';

/** Decides which process gets the next piece of work. */
export interface Strategy {
  readonly name: string;
  /** If true, only free processes are offered, and work waits in order until there is one. */
  readonly onlyFree: boolean;
  /** `processes` is oldest first and never empty. `undefined` holds the backlog until running work ends. */
  pick(processes: readonly ProcessInfo[], work: WorkInfo): ProcessInfo | undefined;
}

const STRATEGY_NAMES = ['work-conserving', 'first-available', 'round-robin', 'random'] as const;
export type StrategyName = (typeof STRATEGY_NAMES)[number];

const BUILT_IN: Record<StrategyName, () => Omit<Strategy, 'name'>> = {
  'work-conserving': () => ({
    onlyFree: true,
    pick: (processes) => processes.reduce((best, next) => (next.lastFreed > best.lastFreed ? next : best)),
  }),
  'first-available': () => ({
    onlyFree: true,
    pick: (processes) => processes.reduce((best, next) => (next.lastFreed < best.lastFreed ? next : best)),
  }),
  'round-robin': () => {
    let last: ProcessInfo | undefined;
    return {
      onlyFree: false,
      pick: (processes) => (last = processes.find(({ id }) => id > (last?.id ?? 0)) ?? processes[0]),
    };
  },
  random: () => ({
    onlyFree: false,
    pick: (processes) => processes[Math.floor(Math.random() * processes.length)],
  }),
};

export function toStrategy(strategy: StrategyName | Strategy): Strategy {
  if (typeof strategy === 'object' && strategy !== null) {
    checkName(strategy.name, 'strategy.name');
    checkBoolean(strategy.onlyFree, 'strategy.onlyFree');
    checkFunction(Reflect.get(strategy, 'pick'), 'strategy.pick');
    return strategy;
  }
  if (STRATEGY_NAMES.includes(strategy)) return { name: strategy, ...BUILT_IN[strategy]() };
  const names = STRATEGY_NAMES.map((name) => `'${name}'`).join(', ');
  throw invalid('strategy', `one of ${names}, or an object with name, onlyFree and pick`, strategy);
}
