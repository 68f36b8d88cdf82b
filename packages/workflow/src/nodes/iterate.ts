import { checkInteger, DroverError, encode, invalid, isMap, isSet, ownProperty, tagOf } from '@drover/core';
import type { IterateOptions, ToBranch } from '../builder.js';
import { createNode, describeNode, nodesOf, prefixWithin, type Branches, type Callback } from '../node.js';
import { ATTEMPT_OPTIONS, toPolicy } from '../policy.js';
import { perform } from '../run/activity.js';
import { Elements, type Collection } from '../run/elements.js';
import { isFailing } from '../run/failure.js';
import type { Halt } from '../run/halt.js';
import { collectionKey } from '../run/keys.js';
import type { Visit } from '../run/scope.js';
import { runBranches, runSequence } from '../run/sequence.js';

const MAX_CONCURRENCY = 10_000;
const PATH = /^(input|data|meta|currentIteration)(\.[^.[\]]+|\[\d+\])*$/;

/** `next` is the first element that no lane has taken. `lanes` is stored so that `concurrency` can change. */
type State = { next: number; lanes: number };

export function iterate(
  toBranch: ToBranch,
  name: string,
  source: string | Callback,
  steps: unknown,
  options: IterateOptions = {},
) {
  const owner = describeNode('iterate', name, options, [...ATTEMPT_OPTIONS, 'concurrency']);
  const concurrency = checkInteger(options.concurrency ?? 1, `concurrency of ${owner}`, 1, MAX_CONCURRENCY);
  const policy = toPolicy(options, 1, owner);
  const find = typeof source === 'function' ? source : finder(source, owner);
  const origin = typeof source === 'function' ? `The collection of ${owner}` : `The path "${source}" of ${owner}`;

  async function execute(visit: Visit, branches: Branches) {
    const { cursor, run } = visit;
    const work: Callback<string> = async (ctx) =>
      encode(toCollection(await find(ctx), origin), `${origin}: collection`, run.maxDataSize);
    const keep = (text: string) => {
      run.store.set(collectionKey(cursor.key), text);
      cursor.save<State>({ next: 0, lanes: concurrency });
    };
    if (cursor.state<State>().next === undefined) await perform(visit, { role: 'iterate', policy, work, keep });
    const elements = new Elements(visit);
    const lanes = Math.min(cursor.state<State>().lanes ?? 1, elements.length);
    const follow = (lane: number, halt: Halt) => runLane({ ...visit, halt }, branches, elements, lane, lanes > 1);
    try {
      await (lanes > 1 ? runBranches(visit, lanes, follow) : follow(0, visit.halt));
    } catch (error) {
      // The place that is kept for a second try needs all the elements, and a wake reads only a page.
      if (isFailing(run.store) && !run.stopped.abortReason) await run.store.entries.fetch([collectionKey(cursor.key)]);
      throw error;
    }
  }
  return createNode({ type: 'iterate', name, branches: [toBranch('steps', steps, owner)], execute });
}

/** Finishes the element that this lane has, then takes the next that is free until there is none. */
async function runLane(visit: Visit, branches: Branches, elements: Elements, slot: number, forked: boolean) {
  const { run, cursor, path, halt } = visit;
  const body = cursor.child(slot);
  for (;;) {
    const index = body.current.round;
    if (index !== undefined) {
      const iteration = elements.at(index) ?? (await elements.fetch(index));
      const lane = forked ? [...visit.lane, path, index] : visit.lane;
      await runSequence(nodesOf(branches, 0), { ...visit, prefix: prefixWithin(path, index), iteration, lane }, body);
    }
    const { next = 0 } = cursor.state<State>();
    if (next >= elements.length) return;
    run.throwIfHalted(halt);
    cursor.save<State>({ next: next + 1 });
    body.restart(next);
  }
}

function toCollection(collection: unknown, origin: string): Collection {
  if (isMap(collection)) return { items: [...collection.values()], keys: [...collection.keys()] };
  if (Array.isArray(collection) || isSet(collection)) return { items: [...collection] };
  if (tagOf(collection) === 'Object') {
    return { items: Object.values(collection as object), keys: Object.keys(collection as object) };
  }
  throw new DroverError('INVALID_INPUT', invalid(origin, 'an array, a Map, a Set or an object', collection).message);
}

function finder(path: string, owner: string): Callback {
  if (typeof path !== 'string' || !PATH.test(path)) {
    const expected = "a function, or a path that starts at input, data, meta or currentIteration ('input.lines')";
    throw invalid(`The collection of ${owner}`, expected, path);
  }
  const keys = path.split(/[.[\]]+/).filter(Boolean);
  return (ctx) =>
    keys.reduce<unknown>((value, key, depth) => {
      // The context's own members are getters on its prototype.
      const next: unknown = depth === 0 ? Reflect.get(ctx, key) : memberOf(value, key);
      if (next !== undefined) return next;
      const missing = keys.slice(0, depth + 1).join('.');
      throw new DroverError('INVALID_INPUT', `The path "${path}" of ${owner} leads nowhere: there is no ${missing}.`);
    }, ctx);
}

const memberOf = (value: unknown, key: string) => (isMap(value) ? value.get(key) : ownProperty(value, key));
