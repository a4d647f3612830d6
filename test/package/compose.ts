// What Docker would do with a game's Dockerfile and compose.yaml, done with this machine's own programs on loopback.

import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { parseEnv } from 'node:util';
import { onTestFinished } from 'vitest';
import yaml from 'yaml';
import { freePorts } from '../support/free-port.ts';
import { natsProgram } from '../support/nats-program.ts';
import { run, start } from '../support/shell.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { caddy, ensureTool } from '../support/tools.ts';

const linesOf = (file: string) =>
  readFileSync(file, 'utf8')
    .split('\n')
    .filter((line) => /^[^#]/.test(line));

export async function buildImage(context: string) {
  const ignored = linesOf(join(context, '.dockerignore')).map(
    (line) => new RegExp(`^${line.replaceAll('.', '\\.').replaceAll('*', '.*')}$`),
  );
  const filter = (path: string) =>
    dirname(path) !== context || !ignored.some((pattern) => pattern.test(basename(path)));
  const stages: any[] = [];
  for (const line of linesOf(join(context, 'Dockerfile'))) {
    const [instruction, ...words] = line.split(' ');
    if (instruction === 'FROM') stages.push({ folder: tempFolder(), env: {} });
    const stage = stages.at(-1);
    if (instruction === 'RUN')
      await run(
        stage.folder,
        'env',
        'npm_config_prefer_offline=true',
        'npm_config_audit=false',
        'sh',
        '-c',
        words.join(' '),
      );
    else if (instruction === 'ENV') Object.assign(stage.env, parseEnv(words[0]));
    else if (instruction !== 'COPY')
      stage[instruction] = /\[.*\]$/.test(line) ? JSON.parse(line.slice(line.indexOf('['))) : words[0];
    else if (words[0] === '--from=build')
      cpSync(stages[0].folder, stage.folder, { recursive: true, verbatimSymlinks: true });
    else
      for (const source of words.slice(0, -1))
        cpSync(join(context, source), join(stage.folder, source), { recursive: true, filter });
  }
  const image = stages.at(-1);
  image.env.PATH = image.env.PATH.replace('/app', image.folder).replace('$PATH', process.env.PATH);
  return image;
}

/** One project: its services as compose.yaml has them, each of which can be started on ports and volumes of its own. */
export async function composeProject(game: string, image) {
  const addresses = ['nats-1', 'nats-2', 'nats-3'].flatMap((name) => [`${name}:4222`, `${name}:6222`]);
  addresses.push('host-1:3000', 'host-2:3000', 'host-1:9400', 'host-2:9400', 'proxy:80', 'proxy:443');
  const ports = await freePorts(addresses.length);
  const portOf = (address: string) => ports[addresses.indexOf(address)];
  const onLoopback = (text: string) =>
    text.replaceAll(/(nats|host)-\d:\d+/g, (address) => `127.0.0.1:${portOf(address)}`);
  const settings = parseEnv(readFileSync(join(game, '.env'), 'utf8')) as Record<string, string>;
  const text = readFileSync(join(game, 'compose.yaml'), 'utf8').replaceAll(
    /\$\{(\w+)[^}]*\}/g,
    (_, name) => settings[name],
  );
  const { services } = yaml.parse(text, { merge: true });
  const volumes = tempFolder();

  function commandOf(name: string, given?: string[]): [string, string, ...string[]] {
    const { environment, command, volumes: mounts } = services[name];
    const own = join(volumes, name);
    if (!existsSync(own)) mkdirSync(own);
    const localise = (value: string) =>
      onLoopback(value.replaceAll('0.0.0.0:', `${name}:`))
        .replace(/(?<=^|")\/(data|state|tmp\/seamline)(?=$|")/, own)
        .replace(
          'admin off',
          `admin off\ndefault_bind 127.0.0.1\nhttp_port ${portOf('proxy:80')}\nhttps_port ${portOf('proxy:443')}`,
        );
    const [source, target] = mounts[0].split(':');
    if (command) writeFileSync(join(own, 'config'), localise(readFileSync(join(game, source), 'utf8')));
    const listening = {
      SEAMLINE_BIND: '127.0.0.1',
      PORT: portOf(`${name}:3000`),
      SEAMLINE_ADMIN_PORT: portOf(`${name}:9400`),
    };
    const env = command ? environment : { ...image.env, ...environment, ...listening };
    const standIns = { 'nats-server': natsProgram(), caddy: ensureTool(caddy), [target]: join(own, 'config') };
    return [
      image.folder,
      'env',
      ...Object.entries(env).map(([key, value]) => `${key}=${localise(String(value))}`),
      ...(given ?? command ?? image.CMD).map((word: string) => standIns[word] ?? word),
    ];
  }

  return {
    services,
    portOf,
    exec: (name: string, ...command: string[]) => run(...commandOf(name, command)),
    up(name: string) {
      const service = start(...commandOf(name));
      onTestFinished(() => service.stop());
      return service;
    },
  };
}
