export { createServer } from '@drover/server';
export type { Server, ServerOptions } from '@drover/server';
