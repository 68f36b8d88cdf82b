import { until } from '../../topologies/deployment.js';
import type { Fleet } from './fleet.js';

/** How many tasks each mix of releases is sent before the next process is replaced. */
const TASKS_PER_STEP = 400;

/** The steps that replace every process by one of the current release, in a seeded order, and then go back. */
export function rolloutSteps(fleet: Fleet, random: () => number, patience: number): (() => Promise<void>)[] {
  return (['current', 'first'] as const).flatMap((release) =>
    fleet.seats
      .map((seat) => ({ seat, place: random() }))
      .sort((a, b) => a.place - b.place)
      .map(({ seat }) => async () => {
        await seat.member.end('SIGTERM');
        seat.release = release;
        await fleet.refill(seat);
        const enough = fleet.acknowledged + TASKS_PER_STEP;
        await until('the fleet has had more tasks', () => fleet.acknowledged >= enough || fleet.crashes[0], patience);
      }),
  );
}
