import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { limits } from 'seamline';
import { expect, test } from 'vitest';
import { checkout, linkedProject, run, tsc } from '../support/shell.ts';
import { tempFolder } from '../support/temp-folder.ts';

const read = (...path) => readFileSync(join(checkout, ...path), 'utf8');

/** Does to a new game what the page tells its reader to. */
function follow(page: string, folder: string): void {
  cpSync(join(checkout, 'examples', 'starter'), folder, { recursive: true });
  const blocks = [...read('docs', `${page}.md`).matchAll(/^```(ts|diff)\n(.*)\n([^]*?)\n```$/gm)];
  expect(blocks.length).toBeGreaterThan(0);
  for (const [, language, heading, body] of blocks) {
    expect(heading).toMatch(/^(\/\/|---) [\w.]+$/);
    const file = join(folder, heading.split(' ')[1]);
    if (language === 'ts') {
      // A page with a world of its own is another game, to which the starter's page and tests do not apply.
      if (heading === '// world.ts') for (const name of ['client.ts', 'game.test.ts']) rmSync(join(folder, name));
      writeFileSync(file, body);
      continue;
    }
    const without = (sign) => body.split('\n').flatMap((line) => (line[0] === sign ? [] : `${line.slice(1)}\n`));
    const parts = readFileSync(file, 'utf8').split(without('+').join(''));
    expect(parts, `the one place for\n${body}`).toHaveLength(2);
    writeFileSync(file, parts.join(without('-').join('')));
  }
}

/** What the pages that have no test of their own say will happen. */
const plays = {
  worlds: `const ada = await mesh.connect();
    await mesh.until(() => ada.all('tree').length > 1);
    expect(ada.me.position).toEqual([50, 0, 50]);`,
  land: `const ada = await mesh.connect();
    await mesh.until(() => ada.all('wolf').some(({ state }) => state.hunting));
    expect(ada.all('wolf').map(({ state }) => state.level).sort()).toEqual([0, 1]);`,
  entities: `const both = [await mesh.connect(), await mesh.connect()];
    const heard = [];
    both[0].on('news', (line) => heard.push(line));
    for (const each of both) each.me.on('tooLate', () => heard.push('too late'));
    await mesh.settle(Promise.all(both.map((each) => each.command('loot'))));
    await mesh.until(() => heard.length === 2 && both.some(({ me }) => me.ownerState.receipt));
    expect(heard.sort()).toEqual(['The Owls found a sword.', 'too late']);
    expect(both.flatMap(({ me }) => me.ownerState.bag)).toEqual(['sword']);`,
  search: `const ada = await mesh.connect({ identity: 'ada' });
    await (await mesh.connect({ identity: 'bob' })).logout();
    for (const price of [30, 10, 20]) await mesh.ask('entity/listing:' + price, 'offer', { item: 'axe', price });
    await mesh.step(60);
    await mesh.settle(Promise.all([ada.command('rank', null), ada.command('browse', { item: 'axe', maxPrice: 25 })]));
    await mesh.until(() => ada.me.ownerState.ranking.length === 2 && ada.me.ownerState.offers.length > 0);
    expect(ada.me.ownerState.offers.map(({ id }) => id)).toEqual(['listing:10', 'listing:20']);`,
  physics: `const ada = await mesh.connect();
    await mesh.step(30);
    expect(ada.me.latestPosition[1]).toBeCloseTo(0.92);
    expect(await mesh.settle(ada.command('shoot', [1, 0, 0]))).toBe(true);
    await mesh.until(() => ada.all('goal')[0].state.crates === 1);
    await mesh.settle(ada.command('ride'));
    await mesh.until(() => ada.me.carrier);
    await mesh.settle(ada.command('ride'));
    await mesh.until(() => !ada.me.carrier);`,
  players: `const ada = await mesh.connect({ token: 'a-secret-token' });
    expect(await mesh.settle(ada.command('donate', 3))).toBe(7);
    await expect(mesh.settle(ada.command('donate', 8))).rejects.toThrow('You do not have that much.');
    const mage = await mesh.connect({ token: 'a-secret-token/Mage' });
    expect([mage.me.state.name, mage.me.ownerState.gold, ada.status]).toEqual(['Mage', 10, 'playing']);
    await mesh.step(5);
    expect((await mesh.ask('entity/account:ada', 'sys.describe')).state.characters).toEqual(['Knight', 'Mage']);`,
};

test("the manual's code compiles, and does what its pages say", { timeout: 120_000 }, async () => {
  const root = linkedProject();
  for (const page of ['tutorial', 'testing', ...Object.keys(plays)]) follow(page, join(root, page));
  for (const [page, play] of Object.entries(plays)) {
    writeFileSync(
      join(root, page, 'play.test.js'),
      `import { createTestMesh } from 'seamline/testing';
       import { expect, test } from 'vitest';
       import game from './server.ts';
       test('${page}', async () => {
         const mesh = await createTestMesh(game, { hosts: 2 });
         ${play}
         expect(mesh.problems).toEqual([]);
       });`,
    );
  }
  cpSync(join(root, 'tutorial', 'tsconfig.json'), join(root, 'tsconfig.json'));
  writeFileSync(join(root, 'tutorial', 'panels.tsx'), /^```tsx\n([^]*?)^```$/m.exec(read('docs', 'react.md'))![1]);

  expect(await run(root, tsc, '--jsx', 'react-jsx', '--listFiles')).toContain('panels.tsx');
  const vitest = join(checkout, 'node_modules', '.bin', 'vitest');
  expect(await run(root, vitest, 'run', '--no-isolate', '--testTimeout=60000')).toMatch(/Tests +13 passed/);
});

test("the README's game compiles, runs, and remembers", async () => {
  const root = linkedProject();
  cpSync(join(checkout, 'examples', 'starter', 'tsconfig.json'), join(root, 'tsconfig.json'));
  writeFileSync(join(root, 'main.ts'), /^```ts\n([^]*?)^```$/m.exec(read('README.md'))![1]);
  await run(root, tsc);
  const play = () => run(root, join(checkout, 'node_modules', '.bin', 'tsx'), 'main.ts');
  expect([await play(), await play()]).toEqual(['Gold: 1\n', 'Gold: 2\n']);
});

test('the reference has every exported limit, error code and close reason', () => {
  const reference = read('docs', 'reference.md').replaceAll(/ +/g, ' ');
  const rowsUnder = (heading) => [
    ...reference
      .split(`\n## ${heading}\n`)[1]
      .split('\n## ')[0]
      .matchAll(/^\| `(\w+)`/gm),
  ];
  const quoted = (source, pattern) => source.match(pattern)[0].match(/(?<=')[A-Z]\w+(?=')/g);

  for (const [name, value] of Object.entries(limits)) {
    expect(reference).toContain(`| \`${name}\` | ${value.toLocaleString('en')} |`);
  }
  expect(
    rowsUnder('Errors')
      .map(([, code]) => code)
      .sort(),
  ).toEqual(quoted(read('runtime', 'base', 'error.ts'), /type ErrorCode =[^]*?';/).sort());
  expect(
    rowsUnder('Close reasons')
      .map(([, reason]) => reason)
      .sort(),
  ).toEqual(
    [
      ...quoted(read('transport', 'wire', 'play-protocol.ts'), /const retriedReasons[^]*?\n\n/),
      'Closed',
      'Unreachable',
    ].sort(),
  );
});

test('every relative link in the packed pages leads to a packed file, and to a heading that it has', async () => {
  // npm would run `prepare` in the checkout, so it is asked about a copy that has no scripts.
  const root = tempFolder();
  const manifest = JSON.parse(read('package.json'));
  for (const part of [...manifest.files.filter((name) => name !== 'dist'), 'README.md', 'LICENSE']) {
    cpSync(join(checkout, part), join(root, part), { recursive: true });
  }
  writeFileSync(join(root, 'package.json'), JSON.stringify({ ...manifest, scripts: undefined }));
  const [{ files }] = JSON.parse(await run(root, 'npm', 'pack', '--dry-run', '--json', '--silent'));
  const packed = files.map(({ path }) => path);

  const prose = (page) => read(page).replaceAll(/^```[^]*?^```$/gm, '');
  const anchorsOf = (page) =>
    [...prose(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replaceAll(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const links = packed
    .filter((path) => path.endsWith('.md'))
    .flatMap((page) =>
      [...prose(page).matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
        page,
        target: path ? join(dirname(page), path) : page,
        anchor,
      })),
    );
  expect(links).toContainEqual({ page: 'docs/traps.md', target: 'docs/entities.md', anchor: 'keyed-entities' });
  expect(
    links.filter(({ target, anchor }) => !packed.includes(target) || (anchor && !anchorsOf(target).includes(anchor))),
  ).toEqual([]);
});
