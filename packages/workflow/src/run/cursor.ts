import type { ErrorRecord } from '@drover/core';
import type { Store } from './store.js';

/** How far the attempts at one piece of user code have come. */
export interface ActivityState {
  attempt: number;
  /** Stored before the code is called. A run that reads it back knows that the attempt was cut short. */
  running?: boolean;
  wakeAt?: number;
  checkpoint?: string;
  crashes?: number;
}

export interface CursorEntry {
  /** The index of the list's current node. */
  at: number;
  /** The round or element that the list is being run for. */
  round?: number;
  /** When the current node started, if it has. */
  since?: number;
  /** What the current node has decided or done so far. */
  state?: object;
  activity?: ActivityState;
  /** Why the list ended early. */
  ended?: ErrorRecord | 'interrupted';
}

/**
 * The stored place of a run in one list of nodes. The lists inside its current node have cursors of their own, which
 * go when it moves on. So the journal holds where a run is, and not where it has been.
 */
export class Cursor {
  children: Cursor[] = [];
  private entry: CursorEntry;
  private cleanUps: (() => void)[] | undefined;

  constructor(
    private readonly store: Store,
    readonly key: string,
  ) {
    this.entry = store.read<CursorEntry>(key) ?? { at: 0 };
  }

  get current(): Readonly<CursorEntry> {
    return this.entry;
  }

  /** Whether the first node of the list has started. */
  get hasStarted(): boolean {
    return this.entry.at > 0 || this.entry.since !== undefined;
  }

  /** `cleanUp` removes what the current node keeps in entries of its own, in the commit that leaves the node. */
  onLeave(cleanUp: () => void): void {
    (this.cleanUps ??= []).push(cleanUp);
  }

  child(branch: number): Cursor {
    const child = new Cursor(this.store, `${this.key}/${branch}`);
    this.children.push(child);
    return child;
  }

  state<State extends object>(): Partial<State> {
    return this.entry.state ?? {};
  }

  begin(now: number, state = this.entry.state, activity = this.entry.activity): void {
    this.update({ since: now, state, activity });
  }

  /** Adds to the current node's state, and ends the activity that led to it. */
  save<State extends object>(state: Partial<State>): void {
    // A spread of two objects takes several times as long.
    this.update({ state: Object.assign({}, this.entry.state, state), activity: undefined });
  }

  track(activity: ActivityState): void {
    this.update({ activity });
  }

  /** Like `track`, but it causes no commit of its own, since a commit resets the engine's count of crashes. */
  trackInPassing(activity: ActivityState): void {
    this.entry.activity = activity;
    this.store.writeInPassing(this.key, this.entry);
  }

  advance(): void {
    this.replace({ at: this.entry.at + 1, round: this.entry.round });
  }

  restart(round: number): void {
    this.replace({ at: 0, round });
  }

  end(ended: ErrorRecord | 'interrupted'): void {
    this.replace({ at: this.entry.at, round: this.entry.round, ended });
  }

  discard(): void {
    this.leaveNode();
    this.store.remove(this.key);
  }

  private update(fields: Partial<CursorEntry>): void {
    this.store.write(this.key, Object.assign(this.entry, fields));
  }

  private replace(entry: CursorEntry): void {
    this.leaveNode();
    this.store.write(this.key, (this.entry = entry));
  }

  private leaveNode(): void {
    for (const child of this.children) child.discard();
    this.children = [];
    this.cleanUps?.forEach((cleanUp) => cleanUp());
    this.cleanUps = undefined;
  }
}
