import fs from 'node:fs';
import { homedir, hostname, uptime } from 'node:os';
import { dirname, join, sep } from 'node:path';
import { SeamlineError } from '../../runtime/base/error.ts';
import type { AdminAccess } from './server.ts';

/** What a running `seamline dev` or `seamline host --admin` leaves for its user's scripts to find. */
export interface LocalMesh extends AdminAccess {
  readonly game: string;
  /** Hosts of one mesh have the same, and any of them will do. */
  readonly store: string;
  /** Where the command was typed. */
  readonly cwd: string;
}

/** Machines can share a home folder, and their process ids mean nothing to each other. */
const runFolder = (): string => process.env.SEAMLINE_RUN_DIR ?? join(homedir(), '.cache', 'seamline', hostname());

/** The file holds the token, so only its user may read it. Returns the function that removes it. */
export function announceLocalMesh(mesh: Omit<LocalMesh, 'cwd'>): () => void {
  const file = join(runFolder(), `${process.pid}.json`);
  const entry: LocalMesh = { ...mesh, game: fs.realpathSync(mesh.game), cwd: process.cwd() };
  fs.mkdirSync(runFolder(), { recursive: true, mode: 0o700 });
  fs.writeFileSync(`${file}.new`, JSON.stringify(entry), { mode: 0o600 });
  fs.renameSync(`${file}.new`, file);
  return () => fs.rmSync(file, { force: true });
}

/** Nothing if its process has gone, even just now. After a reboot, another may have that process's id. */
function readEntry(file: string, pid: number): LocalMesh | undefined {
  try {
    process.kill(pid, 0);
    const isOfThisBoot = fs.statSync(file).mtimeMs > Date.now() - 1000 * uptime();
    return isOfThisBoot ? (JSON.parse(fs.readFileSync(file, 'utf8')) as LocalMesh) : undefined;
  } catch {
    return undefined;
  }
}

/** Also clears away what killed processes left. */
function runningMeshes(): LocalMesh[] {
  const folder = runFolder();
  const names = fs.existsSync(folder) ? fs.readdirSync(folder).filter((name) => /^\d+\.json$/.test(name)) : [];
  return names.flatMap((name) => {
    const mesh = readEntry(join(folder, name), Number.parseInt(name, 10));
    if (!mesh) fs.rmSync(join(folder, name), { force: true });
    return mesh ?? [];
  });
}

function gameFolderOf(path: string): string {
  if (!fs.existsSync(path))
    throw new SeamlineError('NotFound', `There is no ${path}. Give the folder of a running game.`);
  const real = fs.realpathSync(path);
  return fs.statSync(real).isDirectory() ? real : dirname(real);
}

/** Of several: the one of the game that we are in, or else the one that was started here. It never guesses further. */
export function findLocalMesh(game?: string): LocalMesh {
  const running = runningMeshes();
  const here = game === undefined ? process.cwd() : gameFolderOf(game);
  const inGame = running.filter((mesh) => `${here}${sep}`.startsWith(mesh.game + sep));
  const ranks = game === undefined ? [inGame, running.filter(({ cwd }) => cwd === here), running] : [inGame];
  const found = ranks.find((meshes) => meshes.length > 0) ?? [];
  if (new Set(found.map(({ store }) => store)).size === 1) return found[0];
  const list = running
    .map((mesh) => `\n  ${mesh.game}, kept in ${mesh.store}, with its admin side at ${mesh.url}`)
    .join('');
  throw new SeamlineError(
    'NotFound',
    found.length > 0
      ? `Several meshes are running. Choose one with --game <folder>, or with --admin-url and --admin-token.${list}`
      : `No mesh ${game === undefined ? '' : `of ${here} `}is running on this machine. ` +
          `Start one with "seamline dev" or "seamline host --admin", or reach a cluster with --nats.${list}`,
  );
}
