import { existsSync } from 'node:fs';
import type { Server } from 'node:http';
import { join } from 'node:path';
import { devMarker, type PageTools } from '../api/dev/page-tools.ts';
import type { Plugin } from 'vite';

/** Serves the game's `index.html` through Vite, if it has one. Returns the function that stops that. */
export async function serveDevPage(
  server: Server,
  folder: string,
  data: string,
  tools: PageTools,
  plugin: Plugin,
): Promise<() => Promise<void>> {
  if (!existsSync(join(folder, 'index.html'))) {
    server.on('request', (_, response) =>
      response.writeHead(404, { 'content-type': 'text/plain' }).end('This game has no index.html.\n'),
    );
    return async () => {};
  }
  const { createServer, normalizePath } = await import('vite');
  // The store holds the key that signs players' tokens.
  const secret = ['**/.seamline/**', `${normalizePath(data)}/**`];
  const vite = await createServer({
    root: folder,
    // Games in one package would otherwise share it, and each remove the files that the other is serving.
    cacheDir: join(folder, 'node_modules', '.vite'),
    appType: 'mpa',
    logLevel: 'warn',
    clearScreen: false,
    plugins: [plugin, { name: devMarker, transformIndexHtml: () => [{ tag: 'meta', attrs: { name: devMarker } }] }],
    server: {
      middlewareMode: true,
      hmr: { server },
      watch: { ignored: secret },
      fs: { deny: ['.env', '.env.*', '*.{crt,pem,key,creds}', '**/.git/**', ...secret] },
    },
  });
  server.on('request', (request, response) =>
    tools.serve(request, response, () => vite.middlewares(request, response)),
  );
  return () => vite.close();
}
