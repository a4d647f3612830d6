import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'vite';
import { expect, test } from 'vitest';
import { checkout, linkedProject } from '../support/shell.ts';

test('the client and defineWorld are at most 37 kB gzipped, without a schema library', async () => {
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
  // Physics is in chunks that only a world with a character loads. Every chunk that any page loads counts.
  const loadedBy = (chunk) => [
    chunk,
    ...chunk.imports.flatMap((name) => loadedBy(output.find(({ fileName }) => fileName === name))),
  ];
  const bytes = [...new Set<any>(loadedBy(page))].reduce((sum, { code }) => sum + gzipSync(code).length, 0);
  console.log(`${bytes} bytes gzipped. The heaviest modules, in bytes before minifying:\n${heaviest.join('\n')}`);

  expect(page.isEntry).toBe(true);
  expect(page.code).toContain('WebSocket');
  expect(bytes).toBeLessThanOrEqual(37_000);
});
