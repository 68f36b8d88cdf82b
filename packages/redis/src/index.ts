export * from './client-settings.js';
export * from './client.js';
export * from './connection.js';
export * from './credentials.js';
export { ConnectionLost, isCrossSlot, isRefused, isReply } from './failures.js';
export * from './format-version.js';
export * from './server-check.js';
export * from './target.js';
