import { spawnSync } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';

type ManagerName = 'apt-get' | 'dnf' | 'apk' | 'pacman' | 'brew';

/** A program that the tests run and that npm does not bring. */
export interface Tool {
  readonly name: string;
  /** The environment variable that points at a copy kept elsewhere. */
  readonly variable: string;
  readonly commands: readonly string[];
  readonly usualPaths: readonly string[];
  readonly packages: Partial<Record<ManagerName, string>>;
  readonly homepage: string;
}

export const natsServer: Tool = {
  name: 'nats-server',
  variable: 'NATS_SERVER_PATH',
  commands: ['nats-server'],
  // Debian puts it here, which is not on an ordinary user's PATH.
  usualPaths: ['/usr/sbin/nats-server'],
  packages: {
    'apt-get': 'nats-server',
    dnf: 'nats-server',
    apk: 'nats-server',
    pacman: 'nats-server',
    brew: 'nats-server',
  },
  homepage: 'https://nats.io/download/',
};

export const chromium: Tool = {
  name: 'Chromium',
  variable: 'CHROMIUM_PATH',
  commands: ['chromium', 'chromium-browser', 'google-chrome'],
  usualPaths: [
    '/Applications/Chromium.app/Contents/MacOS/Chromium',
    '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
  ],
  packages: { 'apt-get': 'chromium', dnf: 'chromium', apk: 'chromium', pacman: 'chromium', brew: 'google-chrome' },
  homepage: 'https://www.chromium.org/getting-involved/download-chromium/',
};

export const postgres: Tool = {
  name: 'PostgreSQL',
  variable: 'POSTGRES_PATH',
  commands: ['postgres'],
  // Debian keeps each version's programs off the PATH.
  usualPaths: Array.from({ length: 10 }, (_, age) => `/usr/lib/postgresql/${22 - age}/bin/postgres`),
  packages: {
    'apt-get': 'postgresql',
    dnf: 'postgresql-server',
    apk: 'postgresql',
    pacman: 'postgresql',
    brew: 'postgresql',
  },
  homepage: 'https://www.postgresql.org/download/',
};

export const caddy: Tool = {
  name: 'Caddy',
  variable: 'CADDY_PATH',
  commands: ['caddy'],
  usualPaths: [],
  packages: { 'apt-get': 'caddy', dnf: 'caddy', apk: 'caddy', pacman: 'caddy', brew: 'caddy' },
  homepage: 'https://caddyserver.com/docs/install',
};

const installSteps: Record<ManagerName, (name: string) => string[][]> = {
  'apt-get': (name) => [['update'], ['install', '-y', '--no-install-recommends', name]],
  dnf: (name) => [['install', '-y', name]],
  apk: (name) => [['add', name]],
  pacman: (name) => [['-S', '--noconfirm', name]],
  brew: (name) => [['install', name]],
};

const installTimeoutMs = 15 * 60_000;

/** The tool's path. Installs it if it is missing, or else throws with the line to run. */
export function ensureTool(tool: Tool, env: NodeJS.ProcessEnv = process.env): string {
  const chosen = env[tool.variable];
  if (chosen) {
    if (isProgram(chosen)) return chosen;
    throw new Error(`${tool.variable} is ${chosen}, which is not a program. Point it at ${tool.name}, or unset it.`);
  }
  return find(tool, env) ?? install(tool, env);
}

function install(tool: Tool, env: NodeJS.ProcessEnv): string {
  const missing = `The tests need ${tool.name}, which is missing`;
  const manager = (Object.keys(tool.packages) as ManagerName[]).find((name) => onPath(name, env));
  if (manager === undefined) {
    throw new Error(`${missing}. Get it from ${tool.homepage}, then put it on PATH or set ${tool.variable}.`);
  }
  const sudo = manager !== 'brew' && process.getuid?.() !== 0;
  const steps = installSteps[manager](tool.packages[manager]!).map((step) => [manager, ...step]);
  const line = steps.map((step) => `${sudo ? 'sudo ' : ''}${step.join(' ')}`).join(' && ');

  console.log(`${missing}. Installing it: ${line}`);
  const succeeded = steps.every((step) => {
    // With -n, sudo fails where it would ask for a password, so an unattended run never hangs.
    const [command, ...args] = sudo ? ['sudo', '-n', ...step] : step;
    const result = spawnSync(command, args, {
      env: { ...env, DEBIAN_FRONTEND: 'noninteractive' },
      stdio: ['ignore', 'ignore', 'inherit'],
      timeout: installTimeoutMs,
    });
    return result.status === 0;
  });
  const path = succeeded ? find(tool, env) : undefined;
  if (path !== undefined) return path;
  throw new Error(`${missing} and could not be installed. Set ${tool.variable} to a copy, or run:\n\n  ${line}\n`);
}

function find(tool: Tool, env: NodeJS.ProcessEnv): string | undefined {
  return tool.commands.map((command) => onPath(command, env)).find(Boolean) ?? tool.usualPaths.find(isProgram);
}

function onPath(command: string, env: NodeJS.ProcessEnv): string | undefined {
  const file = process.platform === 'win32' ? `${command}.exe` : command;
  const folders = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, file)).find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
