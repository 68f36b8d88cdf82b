export * from './client-settings.js';
export { primariesOf, primaryOf, type RedisClient } from './client.js';
export { Connection } from './connection.js';
export { CredentialSource, type CredentialsProvider, type RedisCredentials } from './credentials.js';
export { ConnectionLost, isCrossSlot, isRefused, isReply } from './failures.js';
export * from './format-version.js';
export * from './server-check.js';
export * from './target.js';
