import type { ChildProcess } from 'node:child_process';
import { after, formatDuration, withoutSecrets } from '@drover/core';
import { keepInTouch, readFrames, toLine, type FromRelay, type LaunchOrder, type ToRelay } from '../relay/frames.js';
import type { Files } from '../relay/frames.js';
import type { Channel, ChannelListener, Exit } from './launcher.js';
import { spawnGroup } from './subprocess.js';
import type { Turns } from './turns.js';

/** For `node -e`: runs the first line of stdin, which keeps the command short and all data out of it. */
export const BOOTSTRAP =
  'let drover="";process.stdin.setEncoding("utf8").on("data",function read(text){' +
  'if((drover+=text).endsWith("\\n")){process.stdin.off("data",read);eval(JSON.parse(drover))}})';

/** What the channels of one launcher share. */
export interface Route {
  readonly argv: readonly string[];
  readonly relay: string;
  readonly order: LaunchOrder;
  readonly files: Files;
  readonly silenceTimeout: number;
  /** Connections are opened a few at a time: from ten that have yet to log in, sshd drops new ones. */
  readonly connecting: Turns;
  /** Launches take turns, so that only the first has to push the code. */
  readonly launching: Turns;
}

/** How long a relay gets to kill its process and say so, before the command itself is killed. */
const HANG_UP_TIMEOUT = 1000;

/** A process behind a command, reached through the relay that the command runs. */
export class RelayChannel implements Channel {
  private command: ChildProcess | undefined;
  private isWaiting = true;
  private endTurn: () => void;
  private readonly cleanups: (() => void)[] = [];
  private wasReached = false;
  private exit: Exit | undefined;

  constructor(
    private readonly route: Route,
    private readonly listener: ChannelListener,
  ) {
    this.endTurn = route.connecting.take(() => this.connect());
  }

  send(message: object): void {
    this.write({ type: 'message', message });
  }

  kill(): void {
    if (this.isWaiting) {
      this.isWaiting = false;
      this.endTurn();
      setImmediate(() => this.close({ code: null, signal: null, reason: 'was given up before it could connect' }));
    }
    this.command?.stdin?.end();
    this.cleanups.push(after(HANG_UP_TIMEOUT, () => this.command?.kill('SIGKILL')));
  }

  private connect(): void {
    const { route, listener } = this;
    this.isWaiting = false;
    // The command may pass its environment on, as ssh does with SendEnv.
    this.command = spawnGroup(route.argv, { stdio: 'pipe', env: withoutSecrets(process.env) }, (exit) =>
      this.close(exit),
    );
    const { stdin, stdout, stderr } = this.command ?? {};
    if (!stdin || !stdout || !stderr) return;
    const print = (text: string) => listener.output('stderr', text);
    stderr.setEncoding('utf8').on('data', print);
    stdout.on('error', (error) => this.drop(`lost its connection: ${error.message}`));
    readFrames(stdout, (frame: FromRelay) => this.receive(frame), print);
    stdin.write(`${JSON.stringify(route.relay)}\n`);
  }

  private write(frame: ToRelay): void {
    if (this.command?.stdin?.writable) this.command.stdin.write(toLine(frame));
  }

  private receive(frame: FromRelay): void {
    const { order, files } = this.route;
    switch (frame.type) {
      case 'message':
        return this.listener.message(frame.message);
      case 'output':
        return this.listener.output(frame.stream, frame.text);
      case 'hello':
        return this.greet();
      case 'missing':
        return this.write({ type: 'launch', order, files });
      case 'launched':
        return this.endTurn();
      case 'closed':
        this.exit ??= frame.exit;
        return this.kill();
    }
  }

  private greet(): void {
    const { route } = this;
    const { silenceTimeout, order } = route;
    const silent = () => this.drop(`was silent for ${formatDuration(silenceTimeout)}`);
    const stdout = this.command?.stdout;
    if (stdout) this.cleanups.push(keepInTouch(stdout, silenceTimeout, () => this.write({ type: 'beat' }), silent));
    this.wasReached = true;
    this.write({ type: 'welcome', silenceTimeout });
    this.endTurn();
    this.endTurn = route.launching.take(() => this.write({ type: 'launch', order }));
  }

  private drop(reason: string): void {
    this.exit ??= { code: null, signal: null, reason };
    this.command?.kill('SIGKILL');
  }

  private close({ code, signal, reason }: Exit): void {
    for (const cleanup of this.cleanups) cleanup();
    this.endTurn();
    const how = `${this.route.argv[0]} ${signal ? `was killed by ${signal}` : `exited with code ${code}`}`;
    const what = this.wasReached ? 'lost its connection' : 'could not be reached';
    this.listener.closed(this.exit ?? { code, signal, reason: reason ?? `${what}: ${how}` });
  }
}
