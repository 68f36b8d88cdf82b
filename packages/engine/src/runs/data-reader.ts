import { parseRecord, resultsOf, type Cipher, type Sink, type StepRecord, type StoredData } from '@drover/core';
import type { Engine } from '../engine.js';
import type { TaskAddress } from '../layout/shards.js';
import { pairs, script } from '../scripts/script.js';

interface Page {
  task: string;
  retries?: number;
  next?: unknown;
  records?: string[];
  write?: string;
  snapshot?: string;
  changes?: string[];
}

const readPage = script<Page | false>('runs/read-data');

/** A run's data as it was at one moment of the reading, whatever the run writes meanwhile. */
export async function readRunData(engine: Engine, address: TaskAddress): ReturnType<Sink['readData']> {
  const pages = await readPages(engine, address);
  const [first] = pages;
  if (!first?.records) return first && { task: first.task, stored: dataIn(pages) };

  let records = recordsIn(pages);
  if (pages.some(({ write }) => write !== first.write)) {
    // A scan can find a step that settled meanwhile and miss the one before it. The next finds all up to that step.
    const last = records.reduce((most, [, { order }]) => Math.max(most, order), -1);
    const again = await readPages(engine, address);
    if (again[0]?.retries !== first.retries) return readRunData(engine, address);
    records = recordsIn(again).filter(([, { order }]) => order <= last);
  }
  return { task: first.task, stored: resultsOf(records) };
}

/** None if there is no such task. All are of one try of the run. */
async function readPages(engine: Engine, address: TaskAddress): Promise<Page[]> {
  const pages: Page[] = [];
  do {
    const page = await engine.run(readPage, address.shard, { id: address.jobId, from: pages.at(-1)?.next });
    if (!page) return [];
    if (pages[0] && page.retries !== pages[0].retries) return readPages(engine, address);
    if (page.snapshot !== undefined) pages.length = 0;
    pages.push(opened(engine.cipher, page));
  } while (pages.at(-1)?.next !== undefined);
  return pages;
}

function opened(cipher: Cipher, { snapshot, changes, records, ...page }: Page): Page {
  return {
    ...page,
    snapshot: snapshot && cipher.open(snapshot),
    changes: changes?.map((change) => cipher.open(change)),
    records: records?.map((text, index) => (index % 2 === 0 ? text : cipher.open(text))),
  };
}

function dataIn(pages: Page[]): StoredData | undefined {
  const snapshot = pages[0]?.snapshot;
  return snapshot === undefined ? undefined : { texts: [snapshot, ...pages.flatMap(({ changes = [] }) => changes)] };
}

function recordsIn(pages: Page[]): [string, StepRecord][] {
  return pages.flatMap(({ records = [] }) => pairs<string>(records)).map(([name, text]) => [name, parseRecord(text)]);
}
