import type { Path } from '@drover/core';

/** A line of execution: for each fork above it, the fork's path and then the branch taken. Empty outside any fork. */
export type Lane = readonly (string | number)[];

interface Place {
  author?: { lane: Lane; revision: number };
  below?: Map<unknown, Place>;
}

/** Lanes are concurrent if they part at a branch of one fork. If they part at a fork, one came after the other. */
function areConcurrent(one: Lane, other: Lane): boolean {
  const parting = one.findIndex((part, index) => part !== other[index]);
  return parting % 2 === 1;
}

/** Which branch last wrote each place in the data. It is kept only while there are branches. */
export class Authors {
  private readonly root: Place = {};

  record(path: Path, lane: Lane, revision: number): void {
    let place = this.root;
    for (const key of path) {
      const below = (place.below ??= new Map());
      place = below.get(key) ?? {};
      below.set(key, place);
    }
    place.author = { lane, revision };
    place.below = undefined;
  }

  /**
   * Whether a write at `path` would replace a concurrent branch's change that `lane` has not read.
   * `exists` says that there is a value at `path`, which a write further up may have put there.
   */
  wouldOverwrite(path: Path, lane: Lane, readAt: number | undefined, exists: boolean): boolean {
    const isUnread = ({ author }: Place) =>
      author !== undefined && author.revision > (readAt ?? -1) && areConcurrent(author.lane, lane);
    const holdsUnread = (place: Place): boolean =>
      isUnread(place) || [...(place.below?.values() ?? [])].some(holdsUnread);

    let place = this.root;
    let nearest = place;
    for (const key of path) {
      const next = place.below?.get(key);
      if (!next) return exists && isUnread(nearest);
      place = next;
      if (place.author) nearest = place;
    }
    return holdsUnread(place) || (exists && isUnread(nearest));
  }

  /** Outer places first, which is the order in which `record` takes them back. */
  *list(place = this.root, path: Path = []): Generator<[Path, Lane]> {
    if (place.author) yield [path, place.author.lane];
    for (const [key, next] of place.below ?? []) yield* this.list(next, [...path, key]);
  }
}
