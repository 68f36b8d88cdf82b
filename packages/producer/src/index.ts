export { checkMaxDataSize, createProducer, createProducerOn, type ProducerOptions } from './producer.js';
