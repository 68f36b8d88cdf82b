import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { spawnGroup } from '../launchers/subprocess.js';
import { Tail } from '../channel/tail.js';
import { BUNDLE, PROGRAM, TARBALL, type Files, type LaunchOrder } from './frames.js';

const KEEP_UNUSED = 7 * 86_400_000;
const TOUCH_EVERY = 3_600_000;
/** Only what has such a name is ever removed, since the directory is the user's choice. */
const OURS = /^drover-[\da-f]{32}(\.\w{6})?$/;

/** One version of the pushed code, as it is kept on this machine. */
export class Store {
  private readonly root: string;
  private readonly home: string;

  constructor(private readonly order: LaunchOrder) {
    this.root = resolve(order.directory ?? join(homedir(), '.cache', 'drover'));
    this.home = join(this.root, `drover-${order.version}`);
  }

  get program(): string {
    return join(this.home, PROGRAM);
  }

  get isStocked(): boolean {
    return existsSync(this.program);
  }

  /** Built aside and then renamed, so that nobody ever finds half of it. */
  async stock(files: Files, signal: AbortSignal): Promise<void> {
    await mkdir(this.root, { recursive: true, mode: 0o700 });
    const staging = await mkdtemp(`${this.home}.`);
    try {
      for (const [name, base64] of Object.entries(files)) await writeFile(join(staging, name), base64, 'base64');
      if (this.order.form === 'tarball') await this.install(staging, signal);
      await rename(staging, this.home);
    } catch (error) {
      // Another pool may have pushed the same version meanwhile.
      if (!this.isStocked) throw error;
    } finally {
      await rm(staging, { recursive: true, force: true });
    }
    await this.prune().catch(ignore);
  }

  async module(): Promise<string> {
    if (this.order.form === 'present') return this.order.module;
    if (this.order.form === 'bundle') return join(this.home, BUNDLE);
    const { dependencies } = JSON.parse(await readFile(join(this.home, 'package.json'), 'utf8'));
    return join(this.home, 'node_modules', Object.keys(dependencies)[0] ?? '', this.order.module);
  }

  /** Keeps this version from being pruned for as long as the relay lives. */
  markInUse(): void {
    const touch = () => void utimes(this.home, new Date(), new Date()).catch(ignore);
    setInterval(touch, TOUCH_EVERY).unref();
    touch();
  }

  private async install(staging: string, signal: AbortSignal): Promise<void> {
    await writeFile(join(staging, 'package.json'), '{ "private": true }');
    const npm = ['npm', 'install', '--omit=dev', '--no-audit', '--no-fund', '--no-update-notifier', `./${TARBALL}`];
    const env = { ...process.env, ...this.order.env };
    const said = new Tail(1500);
    await new Promise<void>((resolve, reject) => {
      const child = spawnGroup(npm, { cwd: staging, env, stdio: ['ignore', 'ignore', 'pipe'] }, ({ code, reason }) =>
        code === 0 ? resolve() : reject(new Error(`npm install ${reason ?? 'failed'}\n${said.toString()}`.trim())),
      );
      child?.stderr?.setEncoding('utf8').on('data', (text: string) => said.add(text));
      const kill = () => child?.kill('SIGKILL');
      if (signal.aborted) kill();
      signal.addEventListener('abort', kill);
    });
  }

  private async prune(): Promise<void> {
    for (const name of await readdir(this.root)) {
      const path = join(this.root, name);
      if (OURS.test(name) && (await stat(path)).mtimeMs < Date.now() - KEEP_UNUSED) await rm(path, { recursive: true });
    }
  }
}

function ignore(): void {}
