import { defineConfig } from 'vite';

export default defineConfig({
  // Relative, so that the page also works under a proxy's path.
  base: './',
  logLevel: 'warn',
  build: { outDir: '../../dist/console', emptyOutDir: true, license: { fileName: 'licences.md' } },
});
