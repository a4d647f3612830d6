import { type RequestOptions, request } from 'node:http';

/** Unlike `fetch`, it can set Host. */
export const statusOf = (url: string, options: RequestOptions = {}, body?: string) =>
  new Promise((resolve, reject) =>
    request(url, options, (response) => resolve(response.resume().statusCode))
      .on('error', reject)
      .end(body),
  );

/** What Prometheus would scrape from a host's admin port. */
export const metricsOf = async ({ url, token }: { url: string; token: string }) =>
  (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${token}` } })).text();

export const adminOf = (consoleUrl: string) => ({
  url: new URL(consoleUrl).origin,
  token: new URLSearchParams(new URL(consoleUrl).hash.slice(1)).get('token')!,
});
