import { AsyncLocalStorage } from 'node:async_hooks';
import {
  defuse,
  DroverError,
  encodeResult,
  fromErrorRecord,
  identityOf,
  inCleanContext,
  isError,
  localHandlers,
  settle,
  surviveUncaught,
  toErrorRecord,
  tracing,
} from '@drover/core';
import type { Deps, Handler, RunContext, Settled, TaskModule } from '@drover/core';
import { Peer } from '../channel/peer.js';
import { MAX_VALUE_SIZE, PART_SIZE } from '../channel/protocol.js';
import type { ChildMethods, PackedOutcome, RunMessage, TaskDescription, ToChild } from '../channel/protocol.js';
import { ProxyPort, type ContextHost } from './port.js';
import { dieWithParent } from './lifeline.js';
import { Output, type Send } from './output.js';

/** The whole life of a pool's process. Its arguments are its parent's pid and the module's path. */
export async function serve(load: (module: string) => Promise<TaskModule>): Promise<void> {
  const [parent, path = ''] = process.argv.splice(2);
  dieWithParent(Number(parent));
  const send = takeChannel();
  const server = new TaskServer(send);
  try {
    const tasks = await server.start(await load(path), path);
    surviveUncaught((error, isRejection) => server.reportUncaught(error, isRejection));
    send({ type: 'ready', pid: process.pid, tasks });
  } catch (error) {
    send({ type: 'failed', error: toErrorRecord(error) });
  }
}

/** Hides the channel from the module, whose code then behaves as it does in a worker's own process. */
function takeChannel(): Send {
  const send = process.send?.bind(process);
  if (!send) throw new Error('This program is only for a pool to launch.');
  delete process.send;
  return (message, sent = ignore) => void send(message, sent);
}

class TaskServer implements ContextHost, ChildMethods {
  deps: Deps = {};
  readonly peer: Peer;
  private module: TaskModule | undefined;
  private exitCode = 0;
  private readonly tasks = new Map<string, TaskDescription & { handler: Handler }>();
  private readonly runs = new Map<number, ProxyPort[]>();
  private readonly currentRun = new AsyncLocalStorage<number>();
  private readonly output: Output;

  constructor(readonly send: Send) {
    this.peer = new Peer(send, (method, args) =>
      inCleanContext(() => Reflect.apply(this[method as keyof ChildMethods], this, args)),
    );
    this.output = new Output(send, () => this.currentRun.getStore());
    this.output.intercept('stdout');
    this.output.intercept('stderr');
    process.on('message', (messages: ToChild[]) => messages.forEach((message) => this.receive(message)));
  }

  async start(module: TaskModule, path: string): Promise<TaskDescription[]> {
    if (module.tasks.length === 0) {
      throw new DroverError('INVALID_ARGUMENT', `The module ${path} exports no task with a handler.`);
    }
    for (const handler of localHandlers(module.tasks)) {
      const { settings } = handler;
      const identity = identityOf(settings);
      const task = module.tasks.find((task) => identityOf(task) === identity && task.version === settings.version);
      const backoff = typeof task?.backoff === 'object' ? task.backoff : undefined;
      this.tasks.set(identity, { handler, settings, backoff });
    }
    this.module = module;
    this.deps = (await module.setup?.()) ?? {};
    return [...this.tasks.values()].map(({ settings, backoff }) => ({ settings, backoff }));
  }

  keyOf(task: string, input: unknown): Promise<string> {
    return this.task(task).handler.keyOf(input);
  }

  async backoff(task: string, attempt: number, error: Error): Promise<number> {
    return this.task(task).handler.backoff(attempt, error);
  }

  async ping(): Promise<void> {}

  /** The pool decides when the process goes, since more work may be on its way here. */
  reportUncaught(thrown: unknown, isRejection: boolean): void {
    const error = toErrorRecord(thrown);
    this.exitCode = 1;
    process.stderr.write(`${error.stack ?? error.message}\n`);
    this.send({ type: 'uncaught', error, run: this.currentRun.getStore(), isRejection });
  }

  private within(run: number, work: () => unknown): void {
    inCleanContext(() => this.currentRun.run(run, work));
  }

  private task(identity: string) {
    const task = this.tasks.get(identity);
    if (!task) throw new DroverError('NOT_FOUND', `This process has no task "${identity}".`);
    return task;
  }

  private receive(message: ToChild): void {
    switch (message.type) {
      case 'run':
        return this.accept(message);
      case 'abort': {
        const port = this.runs.get(message.run)?.[message.item];
        // What the signal's listeners print belongs to the run as well.
        return this.within(message.run, () => port?.abortable.abort(fromErrorRecord(message.reason)));
      }
      case 'wake': {
        const port = this.runs.get(message.run)?.[0];
        return this.within(message.run, () => port?.messageListeners.forEach((listener) => listener()));
      }
      case 'stop':
        return void this.stop();
      default:
        return this.peer.receive(message);
    }
  }

  /**
   * Messages that arrive together are delivered with no promise settled in between. So each run gets a turn of its
   * own, or a handler that has returned would go unreported while the next one computes, or crashes.
   */
  private accept(message: RunMessage): void {
    const { handler } = this.task(message.task);
    const ports = message.items.map((item, index) => new ProxyPort(this, message, item, index));
    const contexts = ports.map(({ ctx }) => ctx);
    this.runs.set(message.run, ports);
    setImmediate(() => this.within(message.run, () => this.run(message, handler, contexts)));
  }

  private async run({ run, task, trace, measure }: RunMessage, handler: Handler, contexts: RunContext[]) {
    const tracer = trace && tracing();
    const settled = await (tracer ? tracer.resume(trace, () => call(handler, contexts)) : call(handler, contexts));
    const outcomes: PackedOutcome[] = [];
    let size = 0;
    for (const [index, result] of settled.entries()) {
      if (size >= PART_SIZE) {
        await new Promise<void>((sent) => this.send({ type: 'outcomes', run, outcomes: outcomes.splice(0) }, sent));
        size = 0;
      }
      const outcome = this.toOutcome(task, result, contexts[index]?.attempt ?? 1);
      outcomes.push(outcome);
      size += 'value' in outcome ? outcome.value.length : JSON.stringify(outcome).length;
    }
    this.runs.delete(run);
    this.output.flush(run);
    this.send({ type: 'done', run, outcomes, memory: measure && process.memoryUsage.rss() });
  }

  private toOutcome(identity: string, result: Settled, attempt: number): PackedOutcome {
    const { handler, backoff } = this.task(identity);
    if (result.ok) {
      try {
        return { value: encodeResult(result.value, MAX_VALUE_SIZE) };
      } catch (error) {
        return { error: toErrorRecord(error) };
      }
    }
    const thrown = defuse(result.error);
    const error = toErrorRecord(thrown);
    if (backoff || !isError(thrown) || (error.kind && error.kind !== 'DroverError')) return { error };
    try {
      return { error, backoff: handler.backoff(attempt, thrown) as number };
    } catch {
      // The worker will ask again, and report the function's failure.
      return { error };
    }
  }

  private async stop(): Promise<void> {
    let failure;
    try {
      await this.module?.teardown?.(this.deps);
    } catch (error) {
      failure = toErrorRecord(error);
    }
    this.output.flush(undefined);
    this.send({ type: 'stopped', error: failure }, () => process.exit(this.exitCode));
  }
}

async function call(handler: Handler, contexts: RunContext[]): Promise<Settled[]> {
  if (handler.settings.batch) return handler.runBatch(contexts);
  return [await settle(async () => handler.run(contexts[0] as RunContext))];
}

function ignore(): void {}
