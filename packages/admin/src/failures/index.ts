// The page bundles this, so it must not lead to Node's modules.
export { gatherFailures } from './merge.js';
