import { cancellation, toErrorRecord, type FeedPage, type TaskEnd } from '@drover/core';

// Of a prepared task that was dequeued before it arrived, Redis has only the id.

export function forestalledEnd(): TaskEnd {
  const { name, code, message } = toErrorRecord(cancellation());
  return { state: 'cancelled', error: { name, code, message } };
}

export function forestalledPage(): FeedPage {
  return { state: 'cancelled', entries: [], end: { ...forestalledEnd(), at: 0 } };
}
