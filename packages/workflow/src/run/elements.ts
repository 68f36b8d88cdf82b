import { decode, DroverError, encode } from '@drover/core';
import { collectionKey, INDEX, pageKey } from './keys.js';
import type { Iteration, Visit } from './scope.js';

/** In characters, on average. */
const PAGE_SIZE = 500;

/** An array or a Set has no `keys`: its elements go by their index. */
export type Collection = { items: unknown[]; keys?: unknown[] };
type Paging = { length: number; perPage: number };

/** The stored elements of an iteration. If the run is suspended they are copied into pages, of which a wake reads one. */
export class Elements {
  readonly length: number;
  private readonly whole: Collection | undefined;
  private readonly pages = new Map<number, Collection>();
  private paging: Paging | undefined;

  constructor(private readonly visit: Visit) {
    const { store, beforeSuspension } = visit.run;
    const key = collectionKey(visit.cursor.key);
    const text = store.get(key) ?? '';
    const writePages = () => {
      beforeSuspension.delete(writePages);
      this.writePages(text.length);
    };
    this.paging = store.read<Paging>(INDEX + key);
    this.whole = this.paging ? undefined : (decode(text) as Collection);
    this.length = this.paging?.length ?? (this.whole as Collection).items.length;
    if (this.whole && this.length > 1 && text.length > PAGE_SIZE) beforeSuspension.add(writePages);
    visit.cursor.onLeave(() => {
      beforeSuspension.delete(writePages);
      this.remove();
    });
  }

  /** Undefined if its page has to be fetched. */
  at(index: number): Iteration | undefined {
    const { perPage } = this.paging ?? { perPage: Infinity };
    const page = this.whole ?? this.pages.get(Math.floor(index / perPage));
    const offset = this.whole ? index : index % perPage;
    return page && { key: page.keys ? page.keys[offset] : index, item: page.items[offset] };
  }

  async fetch(index: number): Promise<Iteration> {
    const { run, cursor } = this.visit;
    const page = Math.floor(index / (this.paging as Paging).perPage);
    const key = pageKey(cursor.key, page);
    await run.store.entries.fetch([key]);
    const text = run.store.get(key);
    if (text === undefined) throw new DroverError('NOT_FOUND', `The run's journal lacks its entry "${key}".`);
    if (!this.pages.has(page)) this.pages.set(page, decode(text) as Collection);
    return this.at(index) as Iteration;
  }

  private writePages(size: number): void {
    const { run, cursor } = this.visit;
    const { items, keys } = this.whole as Collection;
    const perPage = Math.ceil((this.length * PAGE_SIZE) / size);
    for (let from = 0; from < this.length; from += perPage) {
      const page: Collection = { items: items.slice(from, from + perPage), keys: keys?.slice(from, from + perPage) };
      run.store.makeRoom();
      run.store.set(pageKey(cursor.key, from / perPage), encode(page, 'The collection', Infinity));
    }
    this.paging = { length: this.length, perPage };
    run.store.write(INDEX + collectionKey(cursor.key), this.paging);
  }

  private remove(): void {
    const { run, cursor } = this.visit;
    run.store.remove(collectionKey(cursor.key));
    if (!this.paging) return;
    run.store.remove(INDEX + collectionKey(cursor.key));
    for (let page = 0; page * this.paging.perPage < this.length; page++) run.store.remove(pageKey(cursor.key, page));
  }
}
