import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Slugger from 'github-slugger';
import { expect, test } from 'vitest';
import { find, read } from '../repository/checkout.js';
import { ROOT } from '../support/processes.js';

const DOCS = find('docs', /\.md$/);
const FENCED = /^ *```[^]*?^ *```$/gm;
const CODE_SPAN = /`[^`]*`/g;
const HEADING = /^#+ (.*)$/gm;
/** The target of `[text](target)`, or of a line `[name]: target`. */
const TARGET = /(?<=\]\()[^)\s]+|(?<=^\[[^\]]+\]: )\S+/gm;

function anchorsIn(markdown: string): string[] {
  const slugger = new Slugger();
  const headings = [...markdown.replaceAll(FENCED, '').matchAll(HEADING)];
  return headings.map(([, title = '']) => slugger.slug(title.replaceAll(/\]\(.*?\)/g, '')));
}

function relativeLinksIn(markdown: string): string[] {
  const targets = markdown.replaceAll(FENCED, '').replaceAll(CODE_SPAN, '').match(TARGET) ?? [];
  return targets.filter((target) => !URL.canParse(target));
}

function brokenLinksIn(page: string, markdown: string): string[] {
  return relativeLinksIn(markdown).filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    if (!existsSync(join(ROOT, target))) return true;
    return anchor !== undefined && !anchorsIn(path ? read(target) : markdown).includes(anchor);
  });
}

test.each(['README.md', 'CHANGELOG.md', ...DOCS])('every link in %s leads somewhere', (page) => {
  expect(brokenLinksIn(page, read(page))).toEqual([]);
});

test('the README links to every page', () => {
  const links = relativeLinksIn(read('README.md'));
  expect(DOCS.filter((page) => !links.includes(page))).toEqual([]);
});

test('a missing file or heading is reported, and code is not taken for a link or a heading', () => {
  const page = [
    '## The `NOT_SENT` code',
    '[a](#the-not_sent-code) [b](glossary.md#lease) [c](../examples) [d](https://example.com/#e) `f[0](g)`',
    '```sh\n# comment\nh[0](i)\n```',
    '[j](missing.md) [k](glossary.md#missing) [l](#comment)',
    '[m]: gone.md',
  ].join('\n');
  expect(brokenLinksIn('docs/tasks.md', page)).toEqual(['missing.md', 'glossary.md#missing', '#comment', 'gone.md']);
});
