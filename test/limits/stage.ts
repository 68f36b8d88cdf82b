import { createAdmin, type TaskContext } from 'drovermq';
import { onTestFinished } from 'vitest';
import { useFleet } from '../support/fleet.js';

export const range = (length: number) => Array.from({ length }, (_, n) => n);

/** A fleet, with an admin and the means to wait for many tasks. */
export function useStage() {
  const fleet = useFleet();
  function open() {
    const admin = createAdmin({ ...fleet.redis.options, timeout: '30s' });
    onTestFinished(() => admin.close());
    const { producer } = admin;
    return { admin, producer, results: (ids: string[]) => Promise.all(ids.map((id) => producer.result(id))) };
  }
  return { ...fleet, open };
}

/** When Redis let this run start. */
export async function grantedAt(ctx: Pick<TaskContext, 'id' | 'producer'>): Promise<number> {
  return (await ctx.producer.get(ctx.id))!.startedAt!.getTime();
}

/** The most of `times` that any span of `per` holds. */
export function mostWithin(per: number, times: number[]): number {
  return Math.max(...times.map((from) => times.filter((at) => at >= from && at < from + per).length));
}

/** A promise that the test resolves. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { opened, open };
}
