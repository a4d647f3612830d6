import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const api = fileURLToPath(new URL('./api/', import.meta.url));

/** Their tests use real servers, processes or pages, and each file gets a process of its own. */
const real = [
  'test/{admin,cluster,dev,gateway,host,lint,package,search,support,town,transport,types}/**/*.test.ts',
  'test/game/own-server.test.ts',
  'test/patch/reload.test.ts',
  'test/wilds/page.test.ts',
];

export default defineConfig({
  resolve: {
    alias: [
      { find: /^seamline$/, replacement: `${api}index.ts` },
      { find: /^seamline\/client$/, replacement: `${api}client-node.ts` },
      { find: /^seamline\/(\w+)$/, replacement: `${api}$1.ts` },
    ],
  },
  test: {
    projects: [
      { extends: true, test: { name: 'real', include: real, globalSetup: ['test/support/global-setup.ts'] } },
      // Loading the product again for each of the other files would take longer than most of them run.
      {
        extends: true,
        test: { name: 'virtual', include: ['test/**/*.test.ts'], exclude: real, isolate: false, restoreMocks: true },
      },
    ],
    // Many tests wait on real processes, so a small machine should not run them one at a time.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});
