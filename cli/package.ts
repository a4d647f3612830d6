import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** The folder that this Seamline is installed in. */
export const packageRoot = fileURLToPath(new URL('.', import.meta.resolve('seamline/package.json')));

export const manifest = JSON.parse(readFileSync(`${packageRoot}package.json`, 'utf8')) as {
  readonly version: string;
  readonly description: string;
  readonly engines: { readonly node: string };
  readonly files: readonly string[];
  readonly dependencies: Readonly<Record<string, string>>;
  readonly devDependencies: Readonly<Record<string, string>>;
};
