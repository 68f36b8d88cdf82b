import { decode } from '../data/codec.js';
import { readTarget, taskNotFound, wrongTask } from '../enqueue/by-id.js';
import { DroverError } from '../errors/drover-error.js';
import type { ChildOutcome, ChildQuery, FanOutSink } from './types.js';

type ChildSource = Pick<FanOutSink, 'readChildren'>;

const PAGE_SIZE = 1000;

/** `producer.children`. It holds one page at a time. */
export async function* iterateChildren(sink: ChildSource, ...args: unknown[]): AsyncGenerator<ChildOutcome> {
  const [task, id] = readTarget(args);
  for (let from: number | undefined = 0; from !== undefined;) {
    const page = await readChildPage(sink, id, { from, limit: PAGE_SIZE }, task?.name);
    yield* page.children;
    from = page.next;
  }
}

/** With `task`, a fan-out of another name is refused. */
export async function readChildPage(
  sink: ChildSource,
  id: string,
  query: ChildQuery,
  task?: string,
): Promise<{ children: ChildOutcome[]; next?: number }> {
  const found = await sink.readChildren(id, query);
  if (!found) throw taskNotFound(id);
  if (task !== undefined && found.task !== task) throw wrongTask(id, found.task, task);
  if (!found.page) {
    const message = `Task ${id} is not a fan-out. To find what a workflow has called, use admin.tasks.list({ parent }).`;
    throw new DroverError('INVALID_ARGUMENT', message, { id });
  }
  return { children: found.page.children.map(decodeChild), next: found.page.next };
}

/** A damaged result must not hide the children after it. */
function decodeChild({ result, ...child }: ChildOutcome<string>): ChildOutcome {
  try {
    return result ? { ...child, result: decode(result) } : child;
  } catch {
    return { ...child, omitted: true };
  }
}
