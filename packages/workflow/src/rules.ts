import { checkName, invalid } from '@drover/core';

export interface Decision {
  result: boolean;
  /** The named rule that settled it. */
  rule?: string;
}

/** A test that can say which of its parts decided. */
export interface Rule<Context> {
  readonly kind: 'rule';
  readonly decide: (ctx: Context) => Promise<Decision>;
}

export type Test<Context> = Rule<Context> | ((ctx: Context) => boolean | Promise<boolean>);

const createRule = <Context>(decide: Rule<Context>['decide']): Rule<Context> => Object.freeze({ kind: 'rule', decide });

export function toRule<Context>(test: Test<Context>, argument: string): Rule<Context> {
  if (typeof test === 'function') return createRule(async (ctx) => ({ result: Boolean(await test(ctx)) }));
  if (test?.kind === 'rule') return test;
  throw invalid(argument, 'a function, or the result of rule, all, any or not', test);
}

export function rule<Context>(name: string, test: Test<Context>): Rule<Context> {
  const { decide } = toRule(test, `The test of rule "${checkName(name, 'The name of a rule')}"`);
  return createRule(async (ctx) => ({ rule: name, ...(await decide(ctx)) }));
}

export function all<Context>(...tests: Test<Context>[]): Rule<Context> {
  return firstWith(false, tests, 'all');
}

export function any<Context>(...tests: Test<Context>[]): Rule<Context> {
  return firstWith(true, tests, 'any');
}

export function not<Context>(test: Test<Context>): Rule<Context> {
  const { decide } = toRule(test, 'The argument of not');
  return createRule(async (ctx) => {
    const decision = await decide(ctx);
    return { ...decision, result: !decision.result };
  });
}

/** Tries the tests in order until one gives `decisive`. If none does, the last has decided. */
function firstWith<Context>(decisive: boolean, tests: Test<Context>[], name: string): Rule<Context> {
  const rules = tests.map((test) => toRule(test, `Each argument of ${name}`));
  return createRule(async (ctx) => {
    let decision: Decision = { result: !decisive };
    for (const { decide } of rules) if ((decision = await decide(ctx)).result === decisive) break;
    return decision;
  });
}
