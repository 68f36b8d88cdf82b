import type { Engine } from '../engine.js';
import { findTask } from '../tasks/find-task.js';
import { readOptions } from '../tasks/stored-options.js';
import { attempt } from '../tasks/task-reader.js';

/** Reads the `meta` that children inherit. A copy in each call would make one commit of a wide fork too large for Redis. */
export class ParentMeta {
  /** The calls of one run come together, and share a reading. */
  private readonly readings = new Map<string, Promise<string | undefined>>();

  constructor(private readonly engine: Engine) {}

  /** As text from `encode`. */
  of(parentId: string): Promise<string | undefined> {
    const reading = this.readings.get(parentId) ?? this.read(parentId).finally(() => this.readings.delete(parentId));
    this.readings.set(parentId, reading);
    return reading;
  }

  private async read(parentId: string): Promise<string | undefined> {
    const address = await findTask(this.engine, parentId);
    if (!address) return undefined;
    const options = await this.engine.connection.send((client) =>
      client.hget(address.shard.base + address.jobId, 'opts'),
    );
    return attempt(() => readOptions(options ?? '{}', false).meta);
  }
}
