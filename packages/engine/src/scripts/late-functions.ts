/** Where a statement of a script's top level begins. What is indented, or closes a block, belongs to the one before. */
const STATEMENT = /^(?=[a-zA-Z_])(?!(?:end|else|elseif|until)\b)/m;
/** Not the line that stock/backend.ts replaces. */
const COMMENT = /^ *--(?!@script).*\n/gm;
const FUNCTION = /^local function (\w+)/;
/** A name after a single dot is a field's. */
const NAME = /(?<![^.]\.|\w)\w+/g;

/**
 * Moves each top-level function of a script to just before the first statement that names it, and leaves out those that
 * none does. Redis defines a function anew at each call that passes it, so a script then pays only for what it can reach.
 */
export function withLateFunctions(source: string): string {
  const waiting = new Map<string, string>();

  function withItsFunctions(statement: string): string {
    let functions = '';
    for (const [name] of statement.matchAll(NAME)) {
      const definition = waiting.get(name);
      waiting.delete(name);
      if (definition) functions += withItsFunctions(definition);
    }
    return functions + statement;
  }

  let script = '';
  for (const statement of source.replace(COMMENT, '').split(STATEMENT)) {
    const name = FUNCTION.exec(statement)?.[1];
    if (name) waiting.set(name, statement);
    else script += withItsFunctions(statement);
  }
  return script;
}
