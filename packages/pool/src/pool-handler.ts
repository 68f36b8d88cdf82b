import {
  backoffDelay,
  DEFAULT_BACKOFF,
  deferred,
  hasCode,
  identityOf,
  PutBack,
  settlesWithin,
  valueOf,
} from '@drover/core';
import type { Handler, HandlerSettings, RunContext, Settled } from '@drover/core';
import { knownBackoffs } from './processes/placement.js';
import type { Dispatcher } from './backlog/dispatcher.js';
import type { PoolProcess } from './processes/pool-process.js';
import type { TaskDescription } from './channel/protocol.js';
import type { Roster } from './processes/roster.js';
import { Work } from './backlog/work.js';

const ANSWER_TIMEOUT = 15_000;

/** A task in a pool's module, as a worker runs it. */
export class PoolHandler implements Handler {
  readonly settings: HandlerSettings;

  constructor(
    private readonly task: TaskDescription,
    readonly capacity: Dispatcher,
    private readonly roster: Roster,
  ) {
    this.settings = task.settings;
  }

  run(ctx: RunContext): Promise<unknown> {
    return this.runBatch([ctx]).then(valueOf);
  }

  async runBatch([first, ...rest]: RunContext[]): Promise<Settled[]> {
    if (!first) return [];
    const work = new Work(this.settings, [first, ...rest], { claimed: true });
    this.capacity.submit(work);
    return work.results;
  }

  keyOf(input: unknown): Promise<string> {
    return this.askAny((process) => process.ask('keyOf', identityOf(this.settings), input));
  }

  backoff(attempt: number, error: Error): number | Promise<number> {
    if (this.task.backoff) return backoffDelay(this.task.backoff, attempt);
    return knownBackoffs.get(error) ?? this.askForBackoff(attempt, error);
  }

  private async askForBackoff(attempt: number, error: Error): Promise<number> {
    try {
      return await this.askAny((process) => process.ask('backoff', identityOf(this.settings), attempt, error));
    } catch (failure) {
      if (failure instanceof PutBack) return backoffDelay(DEFAULT_BACKOFF, attempt);
      throw failure;
    }
  }

  /** Asks the least busy process, waiting for one if need be. Rejects with `PutBack` if none answers. */
  private async askAny<Answer>(ask: (process: PoolProcess) => Promise<Answer>): Promise<Answer> {
    const unanswered = (cause?: unknown) =>
      new PutBack(`No process could answer for task "${this.settings.name}".`, { cause });
    const answer = deferred<Answer>();
    const attempt = () => {
      const [process] = [...this.roster.processes]
        .filter(({ answers }) => answers)
        .sort((a, b) => a.running - b.running);
      if (!process) return this.roster.canLaunch ? undefined : answer.reject(unanswered(this.roster.failure));
      stopWatching();
      ask(process).then(answer.resolve, (error: unknown) =>
        answer.reject(hasCode(error, 'PROCESS_DIED') ? unanswered(error) : error),
      );
    };
    const stopWatching = this.capacity.onAvailable(attempt);
    attempt();
    const isAnswered = await settlesWithin(answer.promise, ANSWER_TIMEOUT);
    stopWatching();
    if (!isAnswered) throw unanswered();
    return answer.promise;
  }
}
