import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startDev } from '../support/processes.ts';
import { tempFolder } from '../support/temp-folder.ts';

/** Runs a game whose page imports these packages lazily, and gives the addresses at which the page finds them. */
async function serve(packages) {
  mkdirSync('test-output', { recursive: true });
  const folder = mkdtempSync(join('test-output', 'game-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  cpSync('test/dev/plain/server.mjs', join(folder, 'server.mjs'));
  writeFileSync(join(folder, 'index.html'), '<script type="module" src="./page.js"></script>');
  writeFileSync(join(folder, 'page.js'), packages.map((name) => `import('${name}');\n`).join(''));
  const dev = await startDev(folder, { data: tempFolder() });
  onTestFinished(() => dev.stop());
  const source = await (await fetch(`${dev.url}/page.js`)).text();
  return [...source.matchAll(/^import\("(.+?)"/gm)].map(([, path]) => dev.url + path);
}

const statusOf = async (url) => (await fetch(url)).status;

test("two games in one package keep their own pages' packages", async () => {
  const [early, late] = await serve(['simplex-noise', 'ulid']);
  expect(await statusOf(early)).toBe(200);
  const [other] = await serve(['simplex-noise']);
  expect([await statusOf(other), await statusOf(late)]).toEqual([200, 200]);
});
