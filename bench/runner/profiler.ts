import { writeFile } from 'node:fs/promises';
import type { Profiler } from 'node:inspector';
import { Session } from 'node:inspector/promises';
import { basename } from 'node:path';
import type { Redis } from 'ioredis';

const LINES = 20;

/** Profiles this process and Redis. */
export async function startProfiling(redis: Redis, path: string) {
  const session = new Session();
  session.connect();
  await session.post('Profiler.enable');
  const start = () => Promise.all([session.post('Profiler.start'), redis.config('RESETSTAT')]);
  await start();

  return {
    restart: () => void Promise.all([session.post('Profiler.stop'), start()]),

    /** Writes the profile, and lists the largest costs for each of `count` tasks. */
    async stop(count: number): Promise<string[]> {
      const { profile } = await session.post('Profiler.stop');
      const commands = await redis.info('commandstats');
      await writeFile(path, JSON.stringify(profile));
      return [
        `Node, own time per task (${path})`,
        ...largest(ownTimes(profile), count),
        "Redis, time per task (a script's includes that of its commands)",
        ...largest(commandTimes(commands, count), count),
      ];
    },
  };
}

function ownTimes({ nodes, samples = [], timeDeltas = [] }: Profiler.Profile): Map<string, number> {
  const frames = new Map(nodes.map(({ id, callFrame }) => [id, callFrame]));
  const times = new Map<string, number>();
  samples.forEach((id, index) => {
    const frame = frames.get(id);
    const name = `${frame?.functionName || '(anonymous)'} ${frame?.url && `${basename(frame.url)}:${frame.lineNumber + 1}`}`;
    times.set(name, (times.get(name) ?? 0) + (timeDeltas[index] ?? 0));
  });
  return times;
}

function commandTimes(info: string, count: number): Map<string, number> {
  return new Map(
    Array.from(info.matchAll(/^cmdstat_(.+):calls=(\d+),usec=(\d+)/gm), ([, name, calls, micros]) => [
      `${name} × ${(Number(calls) / count).toFixed(3)}`,
      Number(micros),
    ]),
  );
}

function largest(micros: Map<string, number>, count: number): string[] {
  return [...micros]
    .sort(([, a], [, b]) => b - a)
    .slice(0, LINES)
    .map(([name, total]) => `${(total / count).toFixed(2).padStart(9)} µs  ${name}`);
}
