#!/usr/bin/env node
import { explain } from './explain.ts';
import { printableLines } from './log.ts';
import { checkNodeVersion } from './node-version.ts';
import { manifest } from './package.ts';

try {
  checkNodeVersion(process.versions.node, manifest.engines.node);
  // Loaded only now, since an older Node fails on its imports with an error that explains nothing.
  const { program } = await import('./program.ts');
  await program.parseAsync();
} catch (error) {
  console.error(`seamline: ${printableLines(explain(error))}`);
  process.exitCode = 1;
}
// A game's own timers and connections must not keep a stopped host alive.
process.stdout.write('', () => process.exit());
