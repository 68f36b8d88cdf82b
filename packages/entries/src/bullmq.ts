export { batchedBackend } from '@drover/engine/batched-backend';
