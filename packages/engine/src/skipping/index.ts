// What the testing kit needs to skip time on a Redis whose clock cannot be set. Nothing else imports it.
export * from './slots.js';
export * from './tasks.js';
export * from './windows.js';
