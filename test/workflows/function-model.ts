import { setImmediate as settle } from 'node:timers/promises';
import { describeError, RETRIES, runChild, surroundings, toFunction, type Program } from './random-functions.js';

const coded = (code: string) => Object.assign(new Error(code), { code });

/**
 * What the documented rules say that a program does. Its function is called once, as plain JavaScript, on a `flow` that
 * has a clock and nothing else: no journal, no replay and no code of Drover's.
 */
export async function predict(program: Program) {
  const effects: string[] = [];
  const act = (_: unknown, what: string, seen: string[]) => void effects.push(`${what} after ${seen.join()}`);
  const timers: { at: number; fire: () => void }[] = [];
  const unread: { name: string; value: string }[] = [];
  const waits = new Map<string, { signal: string; take: (value: string) => void }>();
  const owed: { undo; result?: unknown }[] = [];
  let now = 0;
  let isCancelled = false;
  let outcome: { result?: string[]; error?: unknown } | undefined;

  const sleep = (length: number) => new Promise<void>((fire) => timers.push({ at: now + length, fire }));

  async function withRetries(code: (ctx: { attempt: number }) => unknown, rest: (length: number) => unknown = sleep) {
    for (let attempt = 1; ; attempt++) {
      try {
        return code({ attempt });
      } catch (error) {
        if (attempt === RETRIES.attempts) throw error;
        await rest(RETRIES.backoff());
      }
    }
  }

  async function work(code: (ctx: { attempt: number }) => unknown, undo: unknown) {
    if (isCancelled) await new Promise(() => {});
    const debt: (typeof owed)[number] = { undo };
    if (undo) owed.push(debt);
    return (debt.result = await withRetries(code));
  }

  function handOutSignals() {
    for (const [name, { signal, take }] of waits) {
      const index = unread.findIndex((one) => one.name === signal);
      if (index >= 0 && waits.delete(name)) take(unread.splice(index, 1)[0]!.value);
    }
  }

  const flow = {
    step: (_: string, code, options?) => work(code, options?.undo),
    call: (_: string, _child: unknown, input, { undo }) =>
      work((ctx) => runChild({ act }, input, ctx), undo).catch(() => Promise.reject(coded('TASK_FAILED'))),
    sleep: (_: string, length: number) => sleep(length),
    waitFor: (name: string, { signal, timeout }) =>
      new Promise((take, reject) => {
        waits.set(name, { signal, take });
        if (timeout) void sleep(timeout).then(() => waits.delete(name) && reject(coded('TIMEOUT')));
        if (!isCancelled) handOutSignals();
      }),
    cancel: () => void (isCancelled = true),
  };

  const { signals, cancelAfter = Infinity } = surroundings(program);
  for (const signal of signals) void sleep(signal.after).then(() => (unread.push(signal), handOutSignals()));
  if (program.isCancelled) void sleep(cancelAfter).then(flow.cancel);
  toFunction(program, { act, child: undefined, onLost: (name) => waits.delete(name) })(undefined, flow).then(
    (result) => (outcome = { result }),
    (error: unknown) => (outcome = { error }),
  );
  for (await settle(); !outcome && !isCancelled && timers.length > 0; await settle()) {
    const next = timers.sort((a, b) => a.at - b.at).shift()!;
    now = next.at;
    next.fire();
  }

  let notUndone = 0;
  if (isCancelled || outcome?.error) {
    for (const { undo, result } of owed.reverse()) {
      const rest = (length: number) => (now += length);
      await withRetries((ctx) => undo.run(ctx, result), rest).catch(() => notUndone++);
    }
  }
  const ending = !outcome ? 'suspended' : outcome.error ? 'failed' : 'completed';
  const state = isCancelled || now >= cancelAfter ? 'cancelled' : ending;
  return {
    state,
    result: state === 'completed' ? outcome?.result : undefined,
    error: state === 'failed' ? describeError(outcome?.error) : undefined,
    effects,
    notUndone,
    elapsed: now,
  };
}
