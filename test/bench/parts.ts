import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { quantile, round } from './report.ts';

/** Runs the parts of a benchmark that `file` has, each in a process of its own. */
export function partsOf(file: string, flags: string[], repeats: number) {
  const run = (part: string, ...more: string[]) => {
    const program = ['--expose-gc', fileURLToPath(new URL(file, import.meta.url)), '--part', part, ...flags, ...more];
    return JSON.parse(execFileSync(process.execPath, program, { stdio: ['ignore', 'pipe', 2] }).toString());
  };
  const medians = (part: string) => {
    const runs = Array.from({ length: repeats }, () => run(part));
    const valuesOf = (field: string) => runs.map((each) => each[field]);
    return Object.fromEntries(Object.keys(runs[0]).map((field) => [field, round(quantile(valuesOf(field), 0.5), 1)]));
  };
  return { run, medians };
}
