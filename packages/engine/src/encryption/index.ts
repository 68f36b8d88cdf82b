export { openError, openErrorIn, sealError } from './errors.js';
export { openEntry } from './journal.js';
export { sealOutcome } from './outcomes.js';
export { openPrinted } from './printed.js';
export { openCarrier, openEnd, sealTask } from './tasks.js';
export { openPieces, type Opener } from './text.js';
export { maySeeSealed } from './viewer.js';
