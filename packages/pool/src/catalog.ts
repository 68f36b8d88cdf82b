import { DroverError, identityOf, invalid, isTask, queueName, type HandlerSettings } from '@drover/core';
import type { TaskDescription } from './channel/protocol.js';

/** The tasks of a pool's module, as its first process described them. */
export class Catalog {
  tasks: readonly TaskDescription[] = [];

  constructor(private readonly pool: string) {}

  /** Any process may get any work, so one that lacks a task is refused. */
  admit(tasks: TaskDescription[]): void {
    if (this.tasks.length === 0) this.tasks = tasks;
    const offered = new Set(tasks.map(({ settings }) => identityOf(settings)));
    const lacking = this.tasks.find(({ settings }) => !offered.has(identityOf(settings)));
    if (!lacking) return;
    const message = `its module lacks task "${lacking.settings.name}", which the pool serves. Give every process the same code, and restart the pool after removing a task.`;
    throw new DroverError('INCOMPATIBLE', message);
  }

  find(task: unknown): HandlerSettings {
    if (typeof task !== 'string' && !isTask(task)) throw invalid('task', 'a task definition or its name', task);
    const name = typeof task === 'string' ? task : task.name;
    const all = this.tasks.map(({ settings }) => settings);
    const [found, namesake] = all.filter(
      (settings) => settings.name === name && (typeof task === 'string' || identityOf(settings) === identityOf(task)),
    );
    if (found && !namesake) return found;
    if (found) {
      const message = `Pool "${this.pool}" has a task "${name}" in several queues. Pass its definition.`;
      throw new DroverError('INVALID_ARGUMENT', message);
    }
    const where = typeof task === 'string' ? '' : ` in queue "${queueName(task.queue)}"`;
    const known = [...new Set(all.map(({ name }) => name))].join(', ');
    throw new DroverError(
      'NOT_FOUND',
      `Pool "${this.pool}" has no task "${name}"${where}. Its module exports: ${known}.`,
    );
  }
}
