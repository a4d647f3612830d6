import type { RequestListener } from 'node:http';

/** Serves a folder, but for names that start with a dot. Anything else gets `missing` as plain text. */
export async function serveFiles(folder: string, missing: string): Promise<RequestListener> {
  const { default: serveStatic } = await import('serve-static');
  const serve = serveStatic(folder, { dotfiles: 'ignore' });
  return (request, response) =>
    serve(request, response, (error) => {
      if (response.headersSent) return void response.destroy();
      for (const name of ['content-length', 'content-range', 'etag', 'last-modified']) response.removeHeader(name);
      const text = error ? 'That request cannot be served.' : missing;
      response.writeHead(error?.statusCode ?? 404, { 'content-type': 'text/plain' }).end(`${text}\n`);
    });
}
