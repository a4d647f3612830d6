import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { replicatesSafely } from '../../transport/nats/journal-stream.ts';
import { unpackFromRelease } from './debian-release.ts';
import { ensureTool, natsServer } from './tools.ts';

const folder = fileURLToPath(new URL('../../node_modules/.cache/nats-server', import.meta.url));
const unpacked = join(folder, 'usr/sbin/nats-server');
let found: string | undefined;

/** The path of a `nats-server` that can hold a replicated stream of journals. */
export const natsProgram = (): string => (found ??= find());

function find(): string {
  const isDebian12 = existsSync('/etc/debian_version') && readFileSync('/etc/debian_version', 'utf8').startsWith('12.');
  if (isDebian12 && !process.env[natsServer.variable]) {
    if (existsSync(unpacked)) return unpacked;
    console.log(`Debian 12's nats-server is too old for a cluster. Unpacking Debian 13's into ${folder}.`);
    unpackFromRelease('trixie', 'nats-server', folder);
    return unpacked;
  }
  const path = ensureTool(natsServer);
  const version = execFileSync(path, ['-v'], { encoding: 'utf8' }).trim().split(' v').at(-1)!;
  if (replicatesSafely(version)) return path;
  throw new Error(
    `The tests need nats-server 2.10.23 or later, and ${path} is ${version}. ` +
      `Get one from ${natsServer.homepage}, and set ${natsServer.variable}.`,
  );
}
