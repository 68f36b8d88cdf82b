// The program at the far end of a command. It starts the real process and carries its IPC over stdio. Being a process
// of its own, it can still answer, kill and report an exit while a handler spins, and no handler can print into a frame.
import type { Channel, Exit } from '../launchers/launcher.js';
import { forkChild } from '../launchers/subprocess.js';
import {
  keepInTouch,
  readFrames,
  toLine,
  type Files,
  type FromRelay,
  type LaunchOrder,
  type ToRelay,
} from './frames.js';
import { Store } from './store.js';

const MAX_UNSENT_OUTPUT = 4 * 1024 * 1024;
const FAREWELL_TIMEOUT = 2000;

const hungUp = new AbortController();
let child: Channel | undefined;
let isLaunching = false;
let unsentOutput = 0;

process.stdin.on('end', hangUp).on('error', hangUp);
process.stdout.on('error', hangUp);
process.on('SIGHUP', hangUp).on('SIGTERM', hangUp);
readFrames(process.stdin, receive, () => {});
send({ type: 'hello' });

function receive(frame: ToRelay): void {
  switch (frame.type) {
    case 'welcome':
      return void keepInTouch(process.stdin, frame.silenceTimeout, () => send({ type: 'beat' }), hangUp);
    case 'launch':
      isLaunching = true;
      return void launch(frame.order, frame.files)
        .catch((error: Error) =>
          leave({ code: null, signal: null, reason: `could not store its code: ${error.message}` }),
        )
        .finally(() => (isLaunching = false));
    case 'message':
      return child?.send(frame.message);
  }
}

async function launch(order: LaunchOrder, files: Files | undefined): Promise<void> {
  const store = new Store(order);
  if (files) await store.stock(files, hungUp.signal);
  if (!store.isStocked) return send({ type: 'missing' });
  store.markInUse();
  const module = await store.module();
  hungUp.signal.throwIfAborted();
  const options = { ...order, execArgv: ['--enable-source-maps', ...(order.execArgv ?? [])] };
  child = forkChild(store.program, module, options, {
    message(message) {
      if ((message as { type?: string } | null)?.type === 'output') sendOutput({ type: 'message', message });
      else send({ type: 'message', message });
    },
    output: (stream, text) => sendOutput({ type: 'output', stream, text }),
    closed: leave,
  });
  send({ type: 'launched' });
}

function send(frame: FromRelay): void {
  process.stdout.write(toLine(frame));
}

/** Output is the one thing that may be dropped when a process prints faster than the connection carries. */
function sendOutput(frame: FromRelay): void {
  if (unsentOutput > MAX_UNSENT_OUTPUT) return;
  const line = toLine(frame);
  unsentOutput += line.length;
  process.stdout.write(line, () => (unsentOutput -= line.length));
}

function hangUp(): void {
  hungUp.abort();
  child?.kill();
  if (!child && !isLaunching) process.exit();
  setTimeout(() => process.exit(), FAREWELL_TIMEOUT);
}

function leave(exit: Exit): void {
  process.stdout.write(toLine({ type: 'closed', exit }), () => process.exit());
}
