import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'vite';
import { expect, test } from 'vitest';
import { checkout, linkedProject } from '../support/shell.ts';

test('the client and defineWorld are at most 25 kB gzipped, without a schema library', async () => {
  const root = linkedProject();
  writeFileSync(
    join(root, 'main.js'),
    `import { defineEntity, defineWorld } from 'seamline';
     import { connect } from 'seamline/client';
     const containers = [{ id: 'field', center: [0, 0, 0], size: [9, 9, 9] }];
     const world = defineWorld({ entities: { player: defineEntity({}) }, pawn: 'player', containers });
     globalThis.client = await connect(world, { url: '/play' });`,
  );
  const { output }: any = await build({
    root,
    logLevel: 'warn',
    build: { write: false, rolldownOptions: { input: join(root, 'main.js') } },
  });
  const [page] = output;
  const heaviest = Object.entries<any>(page.modules)
    .sort(([, a], [, b]) => b.renderedLength - a.renderedLength)
    .slice(0, 12)
    .map(([file, { renderedLength }]) => `${relative(checkout, file)} ${renderedLength}`);
  const bytes = gzipSync(page.code).length;
  console.log(`${bytes} bytes gzipped. The heaviest modules, in bytes before minifying:\n${heaviest.join('\n')}`);

  // Physics is in a chunk that only a world with bodies loads. Any chunk that every page loads would have to count.
  expect(page).toMatchObject({ isEntry: true, imports: [] });
  expect(page.code).toContain('WebSocket');
  expect(bytes).toBeLessThanOrEqual(25_000);
});
