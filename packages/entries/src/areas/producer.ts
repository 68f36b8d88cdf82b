export type {
  ChildOutcome,
  DequeueOutcome,
  EnqueueManyOptions,
  EnqueueOptions,
  FanOutCounts,
  FanOutId,
  FanOutOptions,
  FanOutSettled,
  Prepared,
  PrepareOptions,
  Producer,
  Recurrence,
  ResultOptions,
  SeriesOptions,
  SignalOptions,
} from '@drover/core';
export { toEventStream, type EventStreamOptions, type WatchEvent, type WatchOptions } from '@drover/core';
export { createProducer, type ProducerOptions } from '@drover/producer';
export { openRelayPort, type RelayPort, type RelayRound, type RelayRow, type RowOutcome } from '@drover/producer';
