import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Client } from 'pg';
import { freePort } from './free-port.ts';
import { ensureTool, postgres } from './tools.ts';
import { until } from './until.ts';

const idOfNobody = (flag: string): number => Number(execFileSync('id', [flag, 'nobody']));

/** A server of its own on loopback. PostgreSQL refuses to run as root. */
export async function startPostgres() {
  const program = realpathSync(ensureTool(postgres));
  const folder = mkdtempSync(join(tmpdir(), 'seamline-postgres-'));
  const user = process.getuid?.() === 0 ? { uid: idOfNobody('-u'), gid: idOfNobody('-g') } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const [data, passwordFile, password] = [join(folder, 'data'), join(folder, 'password'), 'hunter2-secret'];
  writeFileSync(passwordFile, password, { mode: 0o644 });
  const options = { ...user, cwd: folder, stdio: 'ignore' } as const;
  const settings = ['-U', 'postgres', '-A', 'password', '--pwfile', passwordFile, '-E', 'UTF8', '--no-locale', '-N'];
  execFileSync(join(dirname(program), 'initdb'), ['-D', data, ...settings], options);
  const port = await freePort();
  const urlOf = (database: string, name = 'postgres') => `postgres://${name}:${password}@127.0.0.1:${port}/${database}`;
  let stop = async () => {};

  async function run(sql: string, database = 'postgres') {
    const client = new Client(urlOf(database));
    await client.connect();
    return (await client.query(sql).finally(() => client.end())).rows;
  }

  async function start() {
    const child = spawn(program, ['-D', data, '-h', '127.0.0.1', '-p', String(port), '-k', '', '-F'], options);
    const exited = once(child, 'exit');
    stop = async () => {
      child.kill('SIGINT');
      await exited;
    };
    await until('PostgreSQL', () => run('select'));
  }

  await start();
  const close = () => stop().then(() => rmSync(folder, { recursive: true, force: true }));
  return { password, urlOf, run, start, stop: () => stop(), close };
}
