/**
 * For a process of Drover's own: calls `listener` where Node would end the process over an uncaught exception or an
 * unhandled rejection. An error that the application listens for itself stays its business. Hence the monitor: a
 * standing listener would change what the application's does, since some exit only if they are the only one.
 */
export function surviveUncaught(listener: (error: unknown, isRejection: boolean) => void): void {
  process.on('uncaughtExceptionMonitor', (error, origin) => {
    if (process.listenerCount('uncaughtException') > 0 || process.hasUncaughtExceptionCaptureCallback()) return;
    process.once('uncaughtException', () => listener(error, origin === 'unhandledRejection'));
  });
}
