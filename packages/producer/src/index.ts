export { checkMaxDataSize, createProducer, createProducerOn, type ProducerOptions } from './producer.js';
export {
  openRelayPort,
  type RelayPort,
  type RelayRow,
  type RelayRound,
  type RowOutcome,
} from './prepared/relay-port.js';
export { LenientWatches, whyUnopened } from './lenient-watches.js';
export { findRelayLink, type RelayLink } from './prepared/relay-link.js';
