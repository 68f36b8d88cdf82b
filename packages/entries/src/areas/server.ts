export { createServer } from '@drover/server';
export type { Authorize, Identity, Server, ServerOptions } from '@drover/server';
