import { once } from 'node:events';
import { Routine, type GaugeReading } from '@drover/core';
import { readRegistryMark, type Engine, type Notice, type Shard } from '@drover/engine';
import { hasSchedules, type SchedulePass } from '@drover/engine/schedules';
import { ShardTicker } from './shard-ticker.js';

const LOOK_FOR_QUEUES = 15_000;
const REST_AFTER_FAILURE = 1000;

/** What the leader does: keep a ticker going for every shard of every queue. A second leader would only waste work. */
export class Leader {
  /** By the shard's own prefix, which is how a notice names it. */
  private readonly tickers = new Map<string, ShardTicker>();

  constructor(
    private readonly engine: Engine,
    private readonly onPass: (queue: string, pass: SchedulePass) => void,
  ) {}

  async lead(signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const { engine, tickers } = this;
    let followedMark: string | undefined;
    const finder = new Routine({
      purpose: 'find the queues that have schedules',
      logger: engine.logger,
      every: REST_AFTER_FAILURE,
      timer: engine.errands.after,
      runOnce: async () => {
        const mark = await readRegistryMark(engine);
        if (mark === followedMark) return LOOK_FOR_QUEUES;
        const shards = await this.findShards();
        if (!signal.aborted) this.follow(shards);
        // Not if the registry changed meanwhile, since it may change back.
        followedMark = (await readRegistryMark(engine)) === mark ? mark : undefined;
        return LOOK_FOR_QUEUES;
      },
    }).start();
    const wakeAll = () => {
      finder.wake();
      for (const { routine } of tickers.values()) routine.wake();
    };
    const onNotice = (notice: Notice) => {
      const ticker = 'shard' in notice ? tickers.get(notice.shard) : undefined;
      (ticker?.routine ?? finder).wake();
    };
    const listeners = [
      engine.notices.listen('scheduler', { onNotice, onSubscribed: wakeAll }),
      engine.connection.onReady(wakeAll),
    ];

    await once(signal, 'abort');
    // A pass in progress is safe beside the next leader, so a Redis that is away need not be waited for.
    for (const stopListening of listeners) stopListening();
    void finder.stop();
    this.follow([]);
  }

  overdue(): GaugeReading[] {
    return [...this.tickers.values()].map(({ shard, overdue }) => ({ labels: { queue: shard.queue }, value: overdue }));
  }

  private async findShards(): Promise<Shard[]> {
    const { engine } = this;
    const queues = new Map((await engine.queues.list()).map((queue) => [queue.name, queue]));
    // On a cluster the list of queues can be lost while a queue's schedules are not. They must not stop with it.
    for (const { shard } of this.tickers.values()) {
      if (queues.has(shard.queue) || !(await hasSchedules(engine, shard))) continue;
      queues.set(shard.queue, await engine.queues.register(shard.queue));
    }
    return [...queues.values()].flatMap(({ shards }) => shards);
  }

  private follow(shards: Shard[]): void {
    const wanted = new Set(shards);
    for (const [prefix, { shard, routine }] of this.tickers) {
      if (wanted.delete(shard)) continue;
      void routine.stop();
      this.tickers.delete(prefix);
    }
    for (const shard of wanted) {
      const ticker = new ShardTicker(this.engine, shard, (pass) => this.onPass(shard.queue, pass));
      this.tickers.set(shard.own, ticker);
      ticker.routine.start();
    }
  }
}
