import { execSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { Command } from 'commander';
import { manifest, packageRoot } from './package.ts';

const tools = ['@types/node', 'typescript', 'vite', 'vitest'];
/** The game starts on the versions that this Seamline is tested with. */
const versions = { ...manifest.dependencies, ...manifest.devDependencies };
/** What a folder may hold and still count as empty. */
const harmless = ['.git', '.DS_Store'];
/** npm leaves .gitignore files out of a package, so the template cannot carry this one. */
const ignored = 'node_modules\ndist\n.seamline\n.env\n*.seamline\n*.partial\n';

/** NATS would read a value that starts with a digit as a number. */
const newPassword = (): string => `p${randomBytes(24).toString('hex')}`;

const composeSettings = (
  name: string,
): string => `# For compose.yaml. It is kept out of git and out of the image: copy it to the server yourself.
COMPOSE_PROJECT_NAME=${name}
DOMAIN=localhost
# Letters and digits, and a letter first.
NATS_HOST_PASSWORD=${newPassword()}
NATS_ROUTE_PASSWORD=${newPassword()}
`;

const writeJson = (file: string, value: unknown): void => writeFileSync(file, `${JSON.stringify(value, null, 2)}\n`);

/** Running the starter where it lies leaves a saved world in it, which holds a signing key. */
function copy(part: string, to: string): void {
  const filter = (path: string): boolean => !['.seamline', 'node_modules'].includes(basename(path));
  cpSync(join(packageRoot, part), to, { recursive: true, filter });
}

/** npm's names are lower-case ASCII. The game must not be named for one of its own dependencies either. */
function packageName(folder: string): string {
  const unaccented = basename(folder).normalize('NFKD').replaceAll(/\p{M}/gu, '');
  const words = unaccented.toLowerCase().match(/[a-z\d]+/g) ?? [];
  const name = words.join('-').slice(0, 100);
  return ['', 'seamline', 'zod', ...tools].includes(name) ? 'game' : name;
}

/** Packs this very Seamline, which no registry may have, into `folder`. Gives the tarball's path from there. */
function vendorSeamline(folder: string): string {
  const staging = mkdtempSync(join(tmpdir(), 'seamline-init-'));
  try {
    for (const part of [...manifest.files, 'README.md', 'LICENSE']) {
      if (existsSync(join(packageRoot, part))) copy(part, join(staging, part));
    }
    // npm 10 runs `prepare` even with --ignore-scripts, and an installed Seamline has no sources to build.
    writeJson(join(staging, 'package.json'), { ...manifest, scripts: undefined });
    execSync('npm pack', { cwd: staging, stdio: 'pipe' });
    const name = `seamline-${manifest.version}.tgz`;
    cpSync(join(staging, name), join(folder, 'vendor', name));
    return `vendor/${name}`;
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

function checkEmpty(folder: string): void {
  if (!existsSync(folder)) return;
  if (!statSync(folder).isDirectory()) throw new Error(`${folder} is a file. Choose a new folder.`);
  const found = readdirSync(folder).find((name) => !harmless.includes(name));
  if (found) throw new Error(`${folder} is not empty: it has ${found}. Choose a new folder.`);
}

function shellWord(path: string): string {
  if (/^[\w./-]+$/.test(path)) return path;
  return process.platform === 'win32' ? `"${path}"` : `'${path.replaceAll("'", String.raw`'\''`)}'`;
}

function init(path: string): void {
  const folder = resolve(path);
  checkEmpty(folder);
  const tarball = vendorSeamline(folder);
  copy('examples/starter', folder);
  writeFileSync(join(folder, '.gitignore'), ignored);
  writeFileSync(join(folder, '.dockerignore'), `${ignored}.env*\n.git\n`);
  writeFileSync(join(folder, '.env'), composeSettings(packageName(folder)), { mode: 0o600 });
  writeJson(join(folder, 'package.json'), {
    name: packageName(folder),
    private: true,
    type: 'module',
    engines: manifest.engines,
    scripts: { start: 'seamline dev', build: 'vite build', test: 'vitest run', typecheck: 'tsc' },
    dependencies: { seamline: `file:${tarball}`, zod: versions.zod },
    devDependencies: Object.fromEntries(tools.map((tool) => [tool, versions[tool]])),
    // These come prebuilt, so their install scripts are not needed. npm 11 warns of each that is not listed.
    allowScripts: { esbuild: false, lmdb: false, 'msgpackr-extract': false },
  });
  const steps = [...(folder === process.cwd() ? [] : [`cd ${shellWord(path)}`]), 'npm install', 'npm start'];
  console.log(`Your game is in ${folder}. Next:\n\n${steps.map((step) => `  ${step}\n`).join('')}`);
}

export const initCommand = new Command('init')
  .description('write a small game to start from')
  .argument('<folder>', 'a new or empty folder')
  .action(init);
