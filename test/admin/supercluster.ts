import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { NatsOptions } from 'seamline/host';
import { onTestFinished } from 'vitest';
import { makeCertificate } from '../support/certificates.ts';
import { openDelayProxy } from '../support/delay-proxy.ts';
import { freePorts } from '../support/free-port.ts';
import { NatsNode } from '../support/nats.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { until } from '../support/until.ts';

export const passwords = { host: 'host-pass', script: 'script-pass' };

/** Logs in to the mesh "town" as one of the manual's two users. */
export const loginAs = (role: 'host' | 'script', servers: string[], tls?: NatsOptions['tls']) => ({
  servers,
  tls,
  mesh: 'town',
  user: `town-${role}`,
  password: passwords[role],
});

/** The permissions as the manual gives them, so that it cannot drift from what works. */
export function documentedAccounts(): string {
  const manual = readFileSync(new URL('../../docs/deployment.md', import.meta.url), 'utf8');
  const [, accounts] = /```conf\r?\n(accounts \{.*?)```/s.exec(manual)!;
  return `HOST_PASSWORD: "${passwords.host}"\nSCRIPT_PASSWORD: "${passwords.script}"\n${accounts}`;
}

/** Where the servers keep their files, and what ends them. */
export interface Lifetime {
  readonly folder: string;
  readonly atEnd: (end: () => Promise<void> | void) => void;
}

const maxTries = 3;
const formingMs = 15_000;

/** Clusters of these sizes, joined by gateways, until the running test ends. Every connection has TLS and a password. */
export async function startSupercluster<Name extends string>(
  sizes: Record<Name, number>,
  { delayMs = 0, folder = tempFolder(), atEnd = onTestFinished }: Partial<Lifetime> & { delayMs?: number } = {},
) {
  // Now and then new servers never find each other. Others, on other ports, do.
  for (let tries = 1; ; tries++) {
    try {
      return await form(sizes, delayMs, { folder: mkdtempSync(join(folder, 'nats-')), atEnd });
    } catch (error) {
      if (tries === maxTries) throw error;
    }
  }
}

async function form<Name extends string>(sizes: Record<Name, number>, delayMs: number, { folder, atEnd }: Lifetime) {
  const { certFile, keyFile } = makeCertificate(folder, 'nats');
  const tls = `tls { cert_file: "${certFile}", key_file: "${keyFile}", ca_file: "${certFile}", verify: true }`;
  const names = Object.keys(sizes) as Name[];
  const members = names.flatMap((cluster) =>
    Array.from({ length: sizes[cluster] }, (_, index) => ({ cluster, index })),
  );
  const ports = await freePorts(4 * members.length);
  const servers = members.map((member) => {
    const [client, monitor, route, gateway] = ports.splice(0, 4);
    return { ...member, name: `${member.cluster}-${member.index}`, client, monitor, route, listen: gateway, gateway };
  });
  // A server gives out its proxy's address as its own, or the others would learn the short way from it.
  for (const server of delayMs > 0 ? servers : []) {
    const proxy = await openDelayProxy(server.listen, delayMs);
    atEnd(() => proxy.close());
    server.gateway = proxy.port;
  }
  const urls = (cluster: Name, kind: 'route' | 'gateway') =>
    JSON.stringify(
      servers.filter((one) => one.cluster === cluster).map((one) => `nats://${kind}:pass@127.0.0.1:${one[kind]}`),
    );

  const nodes = servers.map(({ cluster, name, client, monitor, route, listen, gateway }) => {
    const others = names
      .filter((other) => other !== cluster)
      .map((other) => `{ name: ${other}, urls: ${urls(other, 'gateway')} }`);
    const file = join(folder, `${name}.conf`);
    writeFileSync(
      file,
      `server_name: ${name}
      listen: "127.0.0.1:${client}"
      http: "127.0.0.1:${monitor}"
      jetstream { store_dir: ${JSON.stringify(join(folder, name))} }
      ${tls}
      cluster {
        ${tls}
        name: ${cluster}, listen: "127.0.0.1:${route}", routes: ${urls(cluster, 'route')}
        authorization { user: route, password: pass }
      }
      gateway {
        ${tls}
        name: ${cluster}, listen: "127.0.0.1:${listen}", advertise: "127.0.0.1:${gateway}"
        gateways: [${others.join(', ')}]
        authorization { user: gateway, password: pass }
      }
      ${documentedAccounts()}`,
    );
    return new NatsNode(name, `nats://127.0.0.1:${client}`, monitor, file, join(folder, name));
  });
  const kill = async () => {
    await Promise.all(nodes.map((node) => node.kill()));
  };
  atEnd(kill);
  const isFormed = async () => {
    const reports = await Promise.all(nodes.map((node) => node.monitor<any>('jsz')));
    return reports.some(
      ({ meta_cluster: meta }) => meta?.replicas?.filter(({ current }) => current).length === nodes.length - 1,
    );
  };
  try {
    await Promise.all(nodes.map((node) => node.restart()));
    await until('JetStream to have a leader that sees every server', isFormed, formingMs);
  } catch (error) {
    await kill();
    throw error;
  }
  const nodesOf = (cluster: Name) => nodes.filter(({ name }) => name.startsWith(`${cluster}-`));
  const clusters = Object.fromEntries(names.map((cluster) => [cluster, nodesOf(cluster)])) as Record<Name, NatsNode[]>;
  return { clusters, tls: { caFile: certFile, certFile, keyFile } };
}
