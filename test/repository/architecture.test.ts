import { dirname, join, relative, sep } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { VERSION } from '../../packages/core/src/definitions/release.js';
import { ROOT } from '../support/processes.js';
import { find, manifestOf, PACKAGES, read } from './checkout.js';
import { useCompiler } from './compiler.js';

const LIBRARIES = [
  'redis',
  'engine',
  'singleton',
  'pool',
  'workflow',
  'producer',
  'postgres',
  'scheduler',
  'worker',
  'admin',
  'server',
  'dashboard',
];

/** Besides `core`, which all may import. */
const MAY_IMPORT: Record<string, string[]> = {
  core: [],
  redis: [],
  engine: ['redis'],
  singleton: ['redis'],
  pool: [],
  workflow: [],
  producer: ['redis', 'engine'],
  postgres: ['producer'],
  scheduler: ['redis', 'engine', 'singleton'],
  worker: ['redis', 'engine', 'producer', 'scheduler', 'pool'],
  admin: ['redis', 'engine', 'producer', 'singleton'],
  dashboard: ['admin'],
  server: ['admin', 'dashboard'],
  testing: LIBRARIES,
  cli: [...LIBRARIES, 'testing'],
  entries: [...LIBRARIES, 'testing'],
};

const compiler = useCompiler();
const root = manifestOf('.');
let imports: { file: string; owner: string; specifier: string; target: string }[];

beforeAll(() => {
  const { program } = compiler.shipped();
  imports = PACKAGES.flatMap((owner) =>
    find(`packages/${owner}/src`, /\.[cm]?[jt]s$/).flatMap((file) =>
      (program.getSourceFile(join(ROOT, file))?.imports ?? []).map((node) => {
        const specifier = (node as unknown as { text: string }).text;
        return { file, owner, specifier, target: specifier.split('/', specifier.startsWith('@') ? 2 : 1).join('/') };
      }),
    ),
  );
  expect(imports.length).toBeGreaterThan(PACKAGES.length);
});

const offenders = (breaksRule: (one: (typeof imports)[number]) => boolean) =>
  imports.filter(breaksRule).map(({ file, specifier }) => `${file} imports ${specifier}`);

describe('packages', () => {
  test('each has a row in the table, and the rows have no cycle', () => {
    expect(Object.keys(MAY_IMPORT).sort()).toEqual(PACKAGES);
    const earlier = ['core'];
    for (const [name, allowed] of Object.entries(MAY_IMPORT)) {
      expect(earlier, `${name} may import only the rows above it`).toEqual(expect.arrayContaining(allowed));
      earlier.push(name);
    }
  });

  test('import only the siblings that their row names', () => {
    const allowed = (owner: string) =>
      ['core', ...MAY_IMPORT[owner]!].filter((name) => name !== owner).map((name) => `@drover/${name}`);
    expect(offenders(({ owner, target }) => target.startsWith('@drover/') && !allowed(owner).includes(target))).toEqual(
      [],
    );
  });

  test('do not reach into each other by path', () => {
    const leavesSource = ({ file, owner, specifier }: (typeof imports)[number]) =>
      specifier.startsWith('.') &&
      relative(`packages/${owner}/src`, join(dirname(file), specifier)).startsWith(`..${sep}`);
    expect(offenders(leavesSource)).toEqual([]);
  });

  test('leave BullMQ to the engine', () => {
    expect(offenders(({ owner, target }) => target === 'bullmq' && owner !== 'engine')).toEqual([]);
  });

  test('leave ioredis to those that may import the Redis client', () => {
    const mayConnect = (owner: string) => owner === 'redis' || MAY_IMPORT[owner]!.includes('redis');
    expect(offenders(({ owner, target }) => target === 'ioredis' && !mayConnect(owner))).toEqual([]);
  });

  test('are drawn in docs/architecture.md with an arrow, or a path, for each import and no other', () => {
    const arrows = [...read('docs/architecture.md').matchAll(/^ {2}(\w+) --> (\w+)$/gm)];
    const reaches = (from: string, to: string): boolean =>
      arrows.some(([, start, end]) => start === from && (end === to || reaches(end!, to)));
    // The page is compiled apart from the rest.
    const ofPage = find('packages/dashboard/page', /\.tsx?$/).flatMap((file) =>
      [...read(file).matchAll(/@drover\/\w+/g)].map(([target]) => ({ owner: 'dashboard', target })),
    );
    const real = [...imports, ...ofPage].filter(({ target }) => /^@drover\/(?!core)/.test(target));
    expect(real.filter(({ owner, target }) => !reaches(owner, target.slice('@drover/'.length)))).toEqual([]);
    const isReal = ([, from, to]: string[]) => real.some((one) => one.owner === from && one.target === `@drover/${to}`);
    expect(arrows.filter((arrow) => !isReal(arrow)).map(([line]) => line)).toEqual([]);
  });

  test('declare what they import', () => {
    const declared = (owner: string) => ({ ...manifestOf(`packages/${owner}`).dependencies, ...root.peerDependencies });
    expect(offenders(({ owner, target }) => !/^(\.|node:)/.test(target) && !(target in declared(owner)))).toEqual([]);
  });
});

describe('the root manifest', () => {
  const needed = PACKAGES.flatMap((name) => Object.entries(manifestOf(`packages/${name}`).dependencies ?? {})).filter(
    ([name]) => !name.startsWith('@drover/'),
  );

  test('has exactly the runtime dependencies of the packages, at their versions', () => {
    const named = (entries: [string, unknown][]) => [...new Set(entries.map((entry) => entry.join('@')))].sort();
    expect(named(Object.entries(root.dependencies))).toEqual(named(needed));
  });

  test('has the version that the source reports', () => {
    expect(VERSION).toBe(root.version);
  });

  test('pins every version, and names no workspace package, which npm could not install from git', () => {
    const unpinned = Object.entries<string>({ ...root.dependencies, ...root.devDependencies }).filter(
      ([, version]) => !/^\d+\.\d+\.\d+(-[\w.]+)?$/.test(version),
    );
    expect(unpinned).toEqual([]);
  });
});
