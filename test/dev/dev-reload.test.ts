import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { defineEntity, defineWorld } from 'seamline';
import { connect } from 'seamline/client';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { linkedProject, run, seamline, start } from '../support/shell.ts';

const containers = [{ id: 'field', center: [0, 0, 0], size: [9, 9, 9] }] as const;
const player = defineEntity({ commands: { probe: { reply: z.unknown() } } });
const world: any = defineWorld({ entities: { player }, pawn: 'player', containers });
const server = (imports, probe) => `
  import { defineEntity, defineWorld, SeamlineError } from 'seamline';
  import { z } from 'zod';
  ${imports}
  const player = defineEntity({ commands: { probe: { reply: z.unknown() } } });
  export default defineWorld({ entities: { player }, pawn: 'player', containers: ${JSON.stringify(containers)} }).implement({
    firstJoin: () => ({ container: 'field' }),
    entities: { player: { commands: { probe() { ${probe} } } } },
  });`;

test('seamline dev follows a game as its files come and go', { timeout: 120_000 }, async () => {
  const folder = linkedProject();
  const save = (file, text) => {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), text);
  };
  save('node_modules/counter/esm.mjs', 'export const loads = (globalThis.esm = (globalThis.esm ?? 0) + 1);');
  const counting = `import { loads } from 'counter/esm.mjs';`;
  save('server.ts', server(counting, 'return loads as number;'));
  const dev = start(folder, 'node', seamline, 'dev', '--port', '0', '--hosts', '2');
  onTestFinished(() => dev.stop());
  const [, url] = await dev.prints(/Play at (\S+)/);
  const client: any = await connect(world, { url: `${url}/play` });
  onTestFinished(() => client.close());
  const reloads = async (file, text) => {
    save(file, text);
    await dev.prints(/Reloaded/);
    return client.command('probe');
  };
  expect(await client.command('probe')).toBe(1);

  // Packages are not loaded again, and so the game's SeamlineError is the host's.
  expect(await reloads('server.ts', server(counting, 'return [loads];'))).toEqual([1]);
  await expect(reloads('server.ts', server('', `throw new SeamlineError('Refused', 'No gold.');`))).rejects.toThrow(
    'No gold.',
  );

  // State that is in play must fit the new code.
  save(
    'server.ts',
    server('', 'return 0;').replace(
      '{ commands: { probe: {',
      '{ state: z.object({ gold: z.int() }), commands: { probe: {',
    ),
  );
  await dev.prints(/old code plays on.*\n.*state\.gold.*--fresh/);
  await expect(client.command('probe')).rejects.toThrow('No gold.');

  // An import is often written before its file.
  save('server.ts', server(`import { word } from './lib/word';`, 'return word;'));
  await dev.prints(/old code plays on.*\n.*lib\/word/);
  expect(await reloads('lib/word.ts', `export const word = 'new';`)).toBe('new');
  expect(await reloads('lib/word.ts', `\uFEFF// Notepad\r\nexport const word = 'saved';\r\n`)).toBe('saved');

  save('lib/plain.js', '// Line one\nexport const word = (;');
  save('lib/word.ts', `export { word } from './plain.js';`);
  await dev.prints(/old code plays on.*\n.*plain\.js:2\n[^]*Unexpected token/);
  expect(await reloads('lib/plain.js', `export const word = 'mended';`)).toBe('mended');

  save('lib/word.ts', `export { word } from 'words';`);
  await dev.prints(/old code plays on.*\n.*'words'/);
  save('node_modules/words/index.js', `exports.word = 'installed';`);
  expect(await reloads('package.json', '{ "type": "module", "dependencies": { "words": "1" } }')).toBe('installed');
});

test('a package.json as npm init leaves it is named as the cause', async () => {
  const folder = linkedProject();
  writeFileSync(join(folder, 'package.json'), '{ "type": "commonjs" }');
  writeFileSync(join(folder, 'server.ts'), server('', ''));
  await expect(run(folder, 'node', seamline, 'dev', '--port', '0')).rejects.toThrow('Put "type": "module" in');
});
