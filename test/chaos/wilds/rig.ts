import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { NatsRig } from '../rig.ts';

const example = new URL('../../../examples/wilds/', import.meta.url);
/** Inside the repository, where the copy finds the packages that the example does. */
const copy = new URL(`../../../test-output/wilds-${process.pid}/`, import.meta.url);

const entry = `import { register } from 'tsx/esm/api';
register();
export const game = (await import('./server.ts')).default;
export const patched = () => game;
`;

function rewrite(file: string, from: string, to: string): void {
  const text = readFileSync(new URL(file, copy), 'utf8');
  if (!text.includes(from)) throw new Error(`The patch does not apply: ${file} has no "${from}".`);
  writeFileSync(new URL(file, copy), text.replace(from, `${from} ${to}`));
}

/** Hosts that run a copy of the wilds, which each patch edits as a developer would: a new version, and its migration. */
export class WildsRig extends NatsRig {
  constructor() {
    super({ url: new URL('game.mjs', copy).href, game: undefined, patched: () => undefined });
  }

  override deploy(patch: number): void {
    mkdirSync(copy, { recursive: true });
    const filter = (path: string) => !/(page|\.seamline)$/.test(path);
    cpSync(fileURLToPath(example), fileURLToPath(copy), { recursive: true, filter });
    writeFileSync(new URL('game.mjs', copy), entry);
    const migration = '({ serverState }) => ({ serverState: { ...serverState, busyUntil: 0 } })';
    const migrations = Array.from({ length: patch }, (_, index) => `${index + 2}: ${migration}`);
    rewrite('world.ts', 'const player = defineEntity({', `version: ${patch + 1},`);
    rewrite('rules/player.ts', "Behaviour<Wilds, 'player'> = {", `migrations: { ${migrations.join()} },`);
    super.deploy(patch);
  }

  override async stop(): Promise<void> {
    await super.stop();
    rmSync(copy, { recursive: true, force: true });
  }
}
