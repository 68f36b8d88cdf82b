export type { Authorize, Identity } from './authorize.js';
export { createServer, type Server, type ServerOptions } from './server.js';
