export * from './backlogs.js';
export { addAt, countRun, countWait, OUTCOME_PLACES, type Counts } from './counts.js';
export * from './node-starts.js';
export * from './range.js';
export * from './reader.js';
export * from './recorder.js';
