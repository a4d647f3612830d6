import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const api = fileURLToPath(new URL('./api/', import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^seamline$/, replacement: `${api}index.ts` },
      { find: /^seamline\/client$/, replacement: `${api}client-node.ts` },
      { find: /^seamline\/(\w+)$/, replacement: `${api}$1.ts` },
    ],
  },
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/support/global-setup.ts'],
    // Many tests wait on real processes, so a small machine should not run them one at a time.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});
