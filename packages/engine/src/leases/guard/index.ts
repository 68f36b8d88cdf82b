// Apart from the rest of the engine, so that a producer does not load the text of the thread's program.
export { LeaseGuard } from './guard.js';
