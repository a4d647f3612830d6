import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const keyring = '/usr/share/keyrings/debian-archive-keyring.gpg';

/** Unpacks a package of another Debian release, from this machine's own mirror. The system is left as it is. */
export function unpackFromRelease(release: string, name: string, folder: string): void {
  const cwd = mkdtempSync(join(tmpdir(), 'seamline-apt-'));
  const run = (command: string, ...args: string[]): string =>
    execFileSync(command, args, { cwd, encoding: 'utf8', stdio: 'pipe', timeout: 5 * 60_000 });
  try {
    const sources = run('apt-get', 'indextargets', '--no-release-info', '--format', '$(RELEASE) $(REPO_URI)');
    const [, stream] = /^[a-z]+ (\S+)$/m.exec(sources)!;
    writeFileSync(join(cwd, 'sources.list'), `deb [signed-by=${keyring}] ${stream} ${release} main\n`);
    for (const made of ['lists/partial', 'parts']) mkdirSync(join(cwd, made), { recursive: true });
    const own = { 'Etc::sourcelist': 'sources.list', 'Etc::sourceparts': 'parts', 'State::lists': 'lists', Cache: '.' };
    const options = Object.entries(own).flatMap(([setting, path]) => ['-o', `Dir::${setting}=${join(cwd, path)}`]);
    run('apt-get', ...options, 'update');
    run('apt-get', ...options, 'download', `${name}/${release}`);
    mkdirSync(folder, { recursive: true });
    run('dpkg-deb', '--extract', readdirSync(cwd).find((file) => file.endsWith('.deb'))!, folder);
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
