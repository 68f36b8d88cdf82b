export { createRecordingProducer, runTask } from '@drover/testing';
export type { RecordedTask, RecordingProducer, RunTaskOptions, TaskReport, TestRun } from '@drover/testing';
