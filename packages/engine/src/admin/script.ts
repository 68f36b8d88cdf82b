import { Script } from '../script.js';

export function adminScript<Reply>(name: string): Script<Reply> {
  return new Script(new URL(`./lua/${name}.lua`, import.meta.url));
}
