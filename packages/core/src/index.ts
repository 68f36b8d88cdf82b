// Everything here is shared between Drover's packages. What users can import is listed in packages/entries.
export * from './blobs/blobs-over-store.js';
export * from './blobs/blobs.js';
export { countChunks } from './blobs/content.js';
export { hasLabels } from './blobs/labels.js';
export * from './data/built-ins.js';
export * from './data/codec.js';
export * from './data/duration.js';
export * from './data/ids.js';
export * from './data/patch.js';
export * from './data/properties.js';
export * from './data/readable.js';
export * from './data/task-info.js';
export * from './definitions/backoff.js';
export * from './definitions/batch-task.js';
export * from './definitions/queue.js';
export * from './definitions/release.js';
export * from './definitions/schedule.js';
export * from './definitions/schema.js';
export * from './definitions/shared-limit.js';
export * from './definitions/task-module.js';
export * from './definitions/task.js';
export * from './dependencies/broken-installation.js';
export { Packr } from './dependencies/msgpackr.cjs';
export * from './encryption/cipher.js';
export * from './encryption/leaks.js';
export * from './encryption/options.js';
export * from './encryption/sealed.js';
export * from './encryption/secret.js';
export { checkId, END_CODES, signalKeyOf, taskNotFound, wrongTask } from './enqueue/by-id.js';
export { checkIterable, readManyOptions, toFailure } from './enqueue/enqueue-many.js';
export { affinityOf } from './enqueue/new-id.js';
export {
  applyOptions,
  checkMeta,
  checkPriority,
  checkUniqueFitsKey,
  ENQUEUE_OPTIONS,
  MAX_PRIORITY,
  notForWorkflows,
  prepareSeries,
  prepareTask,
  uniqueAcrossShards,
} from './enqueue/prepare.js';
export * from './enqueue/producer-over-sink.js';
export * from './enqueue/producer.js';
export * from './enqueue/sink.js';
export * from './errors/drover-error.js';
export * from './errors/error-record.js';
export { peek } from './errors/thrown.js';
export * from './errors/validate.js';
export * from './fan-out/children.js';
export * from './fan-out/types.js';
export * from './fan-out/write.js';
export * from './prepared/ids.js';
export * from './prepared/record.js';
export * from './recurrence/series-plan.js';
export * from './recurrence/series-rules.js';
export { faultOf, timetableOf, type Period } from './recurrence/timetable.js';
export * from './run/abortable.js';
export * from './run/between-turns.js';
export * from './run/clean-context.js';
export * from './run/context.js';
export * from './run/control-errors.js';
export * from './run/handler.js';
export * from './run/hold.js';
export * from './run/journal.js';
export * from './run/memory-task.js';
export * from './run/middleware.js';
export * from './run/not-undone.js';
export { MAX_EMITTED_BYTES, outletOf, type Emitted } from './run/outlet.js';
export * from './run/port.js';
export * from './run/step-record.js';
export * from './run/stored-data.js';
export * from './run/stored-wait.js';
export * from './run/verdict.js';
export * from './run/workflow-turn.js';
export * from './service/emitter.js';
export * from './service/lifecycle.js';
export * from './service/metronome.js';
export * from './service/on-abort.js';
export * from './service/real-timers.js';
export * from './service/routine.js';
export * from './service/timers.js';
export * from './service/uncaught.js';
export * from './telemetry/logger.js';
export * from './telemetry/metrics.js';
export * from './telemetry/monitor-server.js';
export * from './telemetry/tracing.js';
export * from './watch/event-stream.js';
export * from './watch/events.js';
export * from './watch/feed.js';
export { watchTask } from './watch/watch.js';
