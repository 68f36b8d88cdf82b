import { decode, encode, formatPath, getMember, hasMember, hasNamedMembers, isContainer, isObject } from '@drover/core';
import type { Container, Patch, Path } from '@drover/core';
import { viewOf } from './views.js';

export interface Change {
  patch: Patch;
  /** The revision of the data at which the attempt first read what it replaces, if it did. */
  readAt: number | undefined;
  /** Whether something that holds the changed member has been replaced since the attempt reached it. */
  detached: boolean;
}

const textOf = (value: unknown, path: Path) => encode(value, formatPath(path), Infinity);

/**
 * One attempt's changes to a container, laid over it. Nothing is copied and the container is not touched, so a step
 * costs what it reads and writes, however large the data, and a failed attempt leaves no mark.
 */
export class Draft {
  /** Of an array, as `size` is of a Map or Set. */
  length: number;
  private readonly writes = new Map<unknown, unknown>();
  private readonly removed = new Set<unknown>();
  private readonly reads = new Map<unknown, number>();
  private readonly children = new Map<unknown, Draft>();
  /** Dates, Buffers, Sets of objects and the like, whose changes show only by comparison. */
  private readonly copies = new Map<unknown, { value: unknown; original: string }>();
  private pushedFrom = Infinity;
  /** Set by a change that no patch describes. The whole container is stored then. */
  private reshaped = false;
  private cachedView: object | undefined;

  constructor(
    private readonly base: Container,
    private readonly revision: () => number,
  ) {
    this.length = Array.isArray(base) ? base.length : 0;
  }

  get view(): object {
    return (this.cachedView ??= viewOf(this.base, this));
  }

  get size(): number {
    let size = (this.base as Set<unknown>).size;
    for (const key of this.removed) if (hasMember(this.base, key)) size--;
    for (const key of this.writes.keys()) if (!this.inherits(key)) size++;
    return size;
  }

  has(key: unknown): boolean {
    this.noteRead(key);
    return this.writes.has(key) || this.inherits(key);
  }

  keys(): unknown[] {
    const { base } = this;
    if (Array.isArray(base)) return Array.from({ length: this.length }, (_, index) => index);
    const inherited = base instanceof Map || base instanceof Set ? [...base.keys()] : Object.keys(base);
    const added = [...this.writes.keys()].filter((key) => !this.inherits(key));
    return [...inherited.filter((key) => !this.removed.has(key)), ...added];
  }

  get(key: unknown): unknown {
    if (this.writes.has(key)) return this.writes.get(key);
    this.noteRead(key);
    const known = this.children.get(key)?.view ?? this.copies.get(key)?.value;
    if (known || !this.inherits(key)) return known;

    const value = getMember(this.base, key);
    if (!isObject(value)) return value;
    if (isContainer(value) && hasNamedMembers(value)) {
      const child = new Draft(value, this.revision);
      this.children.set(key, child);
      return child.view;
    }
    const original = textOf(value, []);
    const copy = { value: decode(original), original };
    this.copies.set(key, copy);
    return copy.value;
  }

  set(key: unknown, value: unknown): void {
    if (this.isPastEnd(key)) {
      if (this.pushedFrom < Infinity) this.reshaped = true;
      this.length = (key as number) + 1;
    }
    this.forget(key);
    this.writes.set(key, value);
  }

  delete(key: unknown): void {
    if (Array.isArray(this.base)) this.reshaped = true;
    this.forget(key);
    this.writes.delete(key);
    this.removed.add(key);
  }

  push(items: unknown[]): number {
    this.pushedFrom = Math.min(this.pushedFrom, this.length);
    for (const item of items) this.writes.set(this.length++, item);
    return this.length;
  }

  resize(length: number): void {
    for (let index = length; index < this.length; index++) this.delete(index);
    this.length = length;
    this.reshaped = true;
  }

  /** Takes over a change from another draft of the same container. */
  replay(patch: Patch, depth = 0): void {
    const [operation, path, value] = patch;
    const key = path[depth];
    if (depth < path.length - (operation === 'append' ? 0 : 1)) {
      this.get(key);
      this.children.get(key)?.replay(patch, depth + 1);
    } else if (operation === 'append') this.push(value);
    else if (operation === 'set') this.set(key, value);
    else this.delete(key);
  }

  /** What differs from the container, which is at `path`. */
  changes(path: Path = [], readAt?: number, detached = false): Change[] {
    const changes: Change[] = [];
    const note = (patch: Patch, key: unknown) => {
      if (isObject(key)) this.reshaped = true;
      changes.push({ patch, readAt: this.reads.get(key), detached });
    };
    const appended: unknown[] = [];
    for (const key of this.removed) note(['delete', [...path, key]], key);
    for (const [key, value] of this.writes) {
      if (typeof key === 'number' && key >= this.pushedFrom) appended.push(value);
      else note(['set', [...path, key], value], key);
    }
    if (appended.length > 0) note(['append', path, appended], undefined);
    for (const [key, { value, original }] of this.copies) {
      if (textOf(value, [...path, key]) !== original) note(['set', [...path, key], value], key);
    }
    for (const [key, child] of this.children) {
      const replaced = detached || getMember(this.base, key) !== child.base;
      for (const change of child.changes([...path, key], this.reads.get(key), replaced)) changes.push(change);
    }
    return this.reshaped ? [{ patch: ['set', path, this.view], readAt, detached }] : changes;
  }

  private inherits(key: unknown): boolean {
    return !this.isPastEnd(key) && !this.removed.has(key) && hasMember(this.base, key);
  }

  /** What a concurrent branch appends stays out of sight, so that this attempt's own pushes keep their indexes. */
  private isPastEnd(key: unknown): boolean {
    return Array.isArray(this.base) && (key as number) >= this.length;
  }

  private noteRead(key: unknown): void {
    if (this.reads.has(key) || this.writes.has(key)) return;
    this.reads.set(key, this.isPastEnd(key) ? -1 : this.revision());
  }

  private forget(key: unknown): void {
    this.children.delete(key);
    this.copies.delete(key);
  }
}
