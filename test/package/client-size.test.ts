import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { defineEntity, defineWorld } from 'seamline';
import { connect } from 'seamline/client';
import { build } from 'vite';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { checkout, linkedProject } from '../support/shell.ts';

const rapier = vi.hoisted(() => ({ isLoaded: false }));
vi.mock('@dimforge/rapier3d-simd-compat', (original) => {
  rapier.isLoaded = true;
  return original();
});

test('the client and defineWorld are at most 45 kB gzipped, without a schema library or physics', async () => {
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
  const hasRapier = (chunk) => chunk.moduleIds?.some((id) => id.includes('@dimforge'));
  const physics = output.filter(hasRapier).reduce((sum, { code }) => sum + gzipSync(code).length, 0);
  console.log(
    `${bytes} bytes gzipped, and ${physics} more with physics. The heaviest modules, in bytes before minifying:\n${heaviest.join('\n')}`,
  );

  expect(page.isEntry).toBe(true);
  expect(page.code).toContain('WebSocket');
  expect(bytes).toBeLessThanOrEqual(45_000);
  expect([loadedBy(page).some(hasRapier), output.some(hasRapier)]).toEqual([false, true]);
});

test('connect loads physics only to predict a character', async () => {
  const character = { radius: 0.4, height: 1.8 };
  const loadsPhysics = async (body, predict) => {
    const player = defineEntity({ body, input: z.object({}), move() {} });
    const entities = {
      player,
      guard: defineEntity({ body: character }),
      crate: defineEntity({ body: { box: [1, 1, 1] } }),
    };
    const world = defineWorld({
      entities,
      pawn: 'player',
      containers: [{ id: 'field', center: [0, 0, 0], size: [9, 9, 9] }],
    });
    // The signal is looked at once everything is loaded, and before anything is dialled.
    await expect(connect(world, { url: 'ws://127.0.0.1/play', predict, signal: AbortSignal.abort() })).rejects.toThrow(
      'aborted',
    );
    return rapier.isLoaded;
  };
  expect(await loadsPhysics(undefined, true)).toBe(false);
  expect(await loadsPhysics(character, false)).toBe(false);
  expect(await loadsPhysics(character, true)).toBe(true);
});
