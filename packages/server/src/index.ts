export type { Authorize, Identity } from './access.js';
export { createServer, type Server, type ServerOptions } from './server.js';
