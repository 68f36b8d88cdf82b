import { EXIT } from './failures.js';

/** One Ctrl-C can arrive twice, from the terminal and from a wrapper such as npx. Within this time they count as one. */
const ECHO_WINDOW = 1000;

/** Aborts, with the signal's name as its reason, when the process is asked to stop. A second Ctrl-C exits at once. */
export function stopSignal(signals: NodeJS.Signals[] = ['SIGINT', 'SIGTERM']): AbortSignal {
  const controller = new AbortController();
  let askedAt = Infinity;
  for (const signal of signals) {
    process.on(signal, () => {
      if (signal === 'SIGINT' && performance.now() - askedAt > ECHO_WINDOW) process.exit(EXIT.interrupted);
      askedAt = Math.min(askedAt, performance.now());
      controller.abort(signal);
    });
  }
  return controller.signal;
}
