export { batchedBackend } from '@drover/engine/stock/batched-backend';
