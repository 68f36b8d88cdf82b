import { join } from 'node:path';
import { API, formatDiagnostics } from 'typescript/sync';
import { afterAll, beforeAll } from 'vitest';
import { ROOT } from '../support/processes.js';

/** One TypeScript compiler for the calling file, with the repository's settings. */
export function useCompiler() {
  let api: API;
  beforeAll(() => void (api = new API({ cwd: ROOT })));
  afterAll(() => api.close());

  return {
    /** The project of the code that ships. */
    shipped() {
      const config = join(ROOT, 'tsconfig.build.json');
      return api.createSnapshot({ openProjects: [config] }).getConfiguredProject(config)!;
    },

    /** What the compiler says of these files, when they are checked with nothing but what they import. */
    errorsIn(files: string[]) {
      const { options } = api.parseConfigFile(join(ROOT, 'tsconfig.source.json'));
      const program = api.createProgram(files, options);
      const found = files.flatMap((file) => [
        ...program.getSyntacticDiagnostics(file),
        ...program.getSemanticDiagnostics(file),
      ]);
      return formatDiagnostics(found, api);
    },
  };
}
