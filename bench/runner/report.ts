import type { Comparison, Summary } from './summary.js';

const threeDigits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const show = (value: number | undefined) => (value === undefined ? '' : threeDigits.format(value));

export function formatSummary({ name, title, medians, comparisons }: Summary): string {
  const figures = [...new Set(Object.values(medians).flatMap((row) => Object.keys(row)))];
  const table = align([
    ['', ...figures.map((figure) => (figure === 'rate' ? 'per second' : figure))],
    ...Object.entries(medians).map(([contender, row]) => [contender, ...figures.map((figure) => show(row[figure]))]),
  ]);
  return [`\n${name}: ${title}`, ...table, ...comparisons.map(formatComparison)].join('\n  ');
}

export function formatVerdict(summaries: Summary[]): string {
  const targets = summaries.flatMap(({ name, comparisons }) =>
    comparisons.filter(({ met }) => met !== undefined).map((comparison) => ({ name, comparison })),
  );
  const missed = targets.filter(({ comparison }) => !comparison.met);
  return [
    `\n${targets.length - missed.length} of ${targets.length} targets met`,
    ...missed.map(({ name, comparison }) => `${name}: ${formatComparison(comparison)}`),
  ].join('\n  ');
}

function formatComparison({ figure, of, against, median, lowest, highest, atLeast, atMost, met }: Comparison): string {
  const value = against === undefined ? show(median) : `${show(median)} × ${against}`;
  const measured = `${figure} of ${of}: ${value} (${show(lowest)} to ${show(highest)})`;
  if (met === undefined) return measured;
  const bounds = [atLeast !== undefined && `at least ${atLeast}`, atMost !== undefined && `at most ${atMost}`];
  return `${measured}; target ${bounds.filter(Boolean).join(' and ')}: ${met ? 'met' : 'MISSED'}`;
}

function align(rows: string[][]): string[] {
  const width = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows.map((row) =>
    row.map((cell, column) => (column === 0 ? cell.padEnd(width(0)) : cell.padStart(width(column)))).join('   '),
  );
}
