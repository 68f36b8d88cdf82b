import { DroverError, type StoredWait } from '@drover/core';
import type { Halt } from './halt.js';
import { groupKey, INDEX, routeKey } from './keys.js';
import type { WorkflowRun } from './run.js';
import { MAX_POSITIONS } from './store.js';
import { UNNAMED } from './waiting-room.js';

/** Up to here, entering every branch costs less than the round trips that open groups. */
const MAX_UNGROUPED = 16;
/** A group holds up to this many branches, or smaller groups. */
const GROUP_SIZE = 8;

/** What the branches of a group were waiting for when it was last open. */
interface Summary {
  until?: number;
  /** With none, the branches have all ended. */
  waits: number;
  /** The first of them. A listing has only as many as a run's position shows. */
  shown?: StoredWait[];
  /** How many wait for each signal. */
  topics?: Record<string, number>;
  /** They have already acted on a halt. */
  halted?: true;
}

/** What to fetch on opening a group or the run itself, and the groups directly inside it. */
export interface Listing {
  keys: string[];
  groups: Record<string, Summary>;
}

interface Fork {
  cursor: string;
  halt: Halt;
  follow: (index: number) => Promise<void>;
  groups: Group[];
}

interface Group {
  key: string;
  parent: Group | undefined;
  fork: Fork;
  from: number;
  to: number;
}

/** A listing of a group that this turn has opened, and the group's summary, as they are being worked out. */
type Survey = { listing: Listing; summary: Summary };

/**
 * Keeps a wake from entering every branch of a wide fork. The branches form a tree of groups. A closed group waits as
 * one for whatever its branches wait for, and their entries are fetched only when it is opened.
 */
export class Groups {
  /** Of the forks that are under way, outer ones first. */
  private readonly all = new Set<Group>();
  private readonly closed = new Map<string, Summary>();
  /** The innermost group of each open branch, by the key of its cursor. */
  private readonly owners = new Map<string, Group>();
  /** The groups that a child's end has come for. */
  private readonly called = new Set<string>();

  constructor(
    private readonly run: WorkflowRun,
    listing: Listing | undefined,
  ) {
    if (listing) this.noteClosed(listing);
  }

  /** Like the waiting room's `fork`. The cursor of each branch must be the child of that number of `cursor`. */
  async fork(cursor: string, halt: Halt, count: number, follow: Fork['follow']): Promise<void> {
    const fork: Fork = { cursor, halt, follow, groups: [] };
    await this.runRange(fork, this.ownerOf(cursor), 0, count);
    if (fork.groups.length === 0 || this.run.stopped.abortReason) return;
    for (const group of fork.groups) {
      this.all.delete(group);
      this.run.store.remove(group.key);
    }
    for (let index = 0; index < count; index++) this.owners.delete(`${cursor}/${index}`);
  }

  /** Opens the groups around the branch that waits for a child's end, once its route has been fetched. */
  openFor(call: string): void {
    for (const key of this.run.store.read<string[]>(routeKey(call)) ?? []) {
      this.called.add(key);
      this.run.waitingRoom.wake(key);
    }
  }

  /** Stages the listings of the open groups, and returns that of the run. */
  writeListings(): Listing {
    const { store } = this.run;
    const root: Listing = { keys: [], groups: {} };
    const surveys = new Map<Group | undefined, Survey>();
    const listingOf = (group: Group | undefined) => surveys.get(group)?.listing ?? root;
    const addToAll = (innermost: Group | undefined, waits: Summary) => {
      for (let group = innermost; group; group = group.parent) add(waits, (surveys.get(group) as Survey).summary);
    };

    for (const group of this.all) {
      const closed = this.closed.get(group.key);
      const summary = closed ?? { waits: 0, halted: group.fork.halt.abortReason && true };
      listingOf(group.parent).groups[group.key] = summary;
      if (closed) addToAll(group.parent, closed);
      else surveys.set(group, { listing: { keys: [], groups: {} }, summary });
    }
    for (const { cursor, path = '', until, signal, call } of this.run.waitingRoom.waits) {
      if (!cursor) continue;
      const owner = this.ownerOf(cursor.key);
      const shown = [store.waits.get(path) ?? { path }];
      addToAll(owner, { waits: 1, shown, until, topics: signal ? { [signal]: 1 } : undefined });
      if (call && !owner) root.keys.push(call);
      // A call that this turn has not met has its route from an earlier one.
      if (call && owner && store.entries.knows(call)) this.writeRoute(call, owner);
    }
    for (const key of store.entries.standing) {
      const isPaged = store.entries.get(INDEX + key) !== undefined;
      if (!isPaged) listingOf(this.ownerOf(key)).keys.push(key);
    }
    for (const [group, { listing }] of surveys) {
      const [key, text] = [(group as Group).key, JSON.stringify(withFewShown(listing))];
      store.makeRoom();
      if (store.get(key) !== text) store.set(key, text);
    }
    return withFewShown(root);
  }

  private async runRange(fork: Fork, parent: Group | undefined, from: number, to: number): Promise<void> {
    const { waitingRoom } = this.run;
    if (to - from <= (parent?.fork === fork ? GROUP_SIZE : MAX_UNGROUPED)) {
      const indexes = Array.from({ length: to - from }, (_, offset) => from + offset);
      if (parent?.fork === fork) for (const index of indexes) this.owners.set(`${fork.cursor}/${index}`, parent);
      return waitingRoom.fork(indexes.map((index) => () => fork.follow(index)));
    }
    const groups = divide(fork, parent, from, to);
    for (const group of groups) this.all.add(group);
    fork.groups.push(...groups);
    if (groups.some(({ key }) => this.closed.has(key))) {
      const shown = groups.flatMap(({ key }) => this.closed.get(key)?.shown ?? []);
      await waitingRoom.showing(shown, () => waitingRoom.listen());
    }

    const ended = groups.filter(({ key }) => this.closed.get(key)?.waits === 0);
    const underWay = groups.filter((group) => !ended.includes(group));
    const signals = this.run.mailbox.untaken();
    await waitingRoom.fork(underWay.map((group) => () => this.runGroup(group, this.isNeeded(group, signals))));
    // Their branches say once more how they ended, and their cursors go with the node's.
    await waitingRoom.fork(ended.map((group) => () => this.runGroup(group, true)));
  }

  /** Whether a message for it is already in the mailbox. It takes its share off `signals`. */
  private isNeeded({ key }: Group, signals: Map<string, number>): boolean {
    const { topics = {}, until = Infinity } = this.closed.get(key) ?? {};
    let isNeeded = this.called.has(key) || until <= this.run.journal.now();
    for (const [topic, left] of signals) {
      if (left <= 0 || !topics[topic]) continue;
      signals.set(topic, left - topics[topic]);
      isNeeded = true;
    }
    return isNeeded;
  }

  private async runGroup(group: Group, isNeeded: boolean): Promise<void> {
    const { run } = this;
    const { key, fork } = group;
    const summary = this.closed.get(key);
    try {
      if (summary && !isNeeded) {
        const { halted, until, shown = [], waits } = summary;
        const topics = { ...summary.topics, [key]: 1, [UNNAMED]: waits - shown.length };
        await run.waitingRoom.wait({ halt: halted ? run.stopped : fork.halt, until, shown, topics });
      }
      if (summary) await this.open(key);
      await this.runRange(fork, group, group.from, group.to);
    } catch (error) {
      run.stop(error);
    }
  }

  private async open(key: string): Promise<void> {
    const { run } = this;
    run.throwIfHalted(run.stopped);
    await run.store.entries.fetch([key]);
    const listing = run.store.read<Listing>(key);
    if (!listing) throw new DroverError('NOT_FOUND', `The run's journal lacks its entry "${key}".`);
    await run.store.entries.fetch(listing.keys);
    this.closed.delete(key);
    this.noteClosed(listing);
  }

  private noteClosed({ groups }: Listing): void {
    for (const [key, summary] of Object.entries(groups)) this.closed.set(key, summary);
  }

  private writeRoute(call: string, owner: Group): void {
    const { store } = this.run;
    if (store.get(routeKey(call)) !== undefined) return;
    const route: string[] = [];
    for (let group: Group | undefined = owner; group; group = group.parent) route.push(group.key);
    store.makeRoom();
    store.write(routeKey(call), route);
  }

  /** Of a cursor, or of an entry that is named after one. */
  private ownerOf(key: string): Group | undefined {
    if (this.owners.size === 0) return undefined;
    const name = key.slice(key.startsWith(INDEX) ? 1 : 0, key.endsWith('+') ? -1 : undefined);
    for (let end = name.length; end > 0; end = name.lastIndexOf('/', end - 1)) {
      const owner = this.owners.get(name.slice(0, end));
      if (owner) return owner;
    }
    return undefined;
  }
}

function divide(fork: Fork, parent: Group | undefined, start: number, end: number): Group[] {
  let size = GROUP_SIZE;
  while (size * GROUP_SIZE < end - start) size *= GROUP_SIZE;
  return Array.from({ length: Math.ceil((end - start) / size) }, (_, index) => {
    const [from, to] = [start + index * size, Math.min(start + (index + 1) * size, end)];
    return { key: groupKey(fork.cursor, from, to), parent, fork, from, to };
  });
}

function add({ waits, shown = [], until, topics }: Summary, sum: Summary): void {
  sum.waits += waits;
  for (const wait of shown) if ((sum.shown ??= []).length < MAX_POSITIONS) sum.shown.push(wait);
  if (until !== undefined) sum.until = Math.min(until, sum.until ?? Infinity);
  for (const topic in topics) (sum.topics ??= {})[topic] = (sum.topics[topic] ?? 0) + (topics[topic] ?? 0);
}

function withFewShown({ keys, groups }: Listing): Listing {
  let room = MAX_POSITIONS;
  const shortened = Object.entries(groups).map(([key, summary]) => {
    const shown = room > 0 ? summary.shown?.slice(0, room) : undefined;
    room -= shown?.length ?? 0;
    return [key, { ...summary, shown }] as const;
  });
  return { keys, groups: Object.fromEntries(shortened) };
}
