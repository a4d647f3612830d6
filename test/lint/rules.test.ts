import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, test } from 'vitest';

const root = fileURLToPath(new URL('../../', import.meta.url));
const importing = (from: string) => `import { thing } from '${from}';\nexport const used = thing;`;

const forbiddenImports = [
  ['runtime/space', '../../transport/bus/bus.ts'],
  ['runtime', '../actors/host.ts'],
  ['runtime', 'seamline'],
  ['runtime', 'xstate'],
  ['transport/bus', '../../actors/host.ts'],
  ['transport/bus', 'nats'],
  ['transport/nats', '../../api/host.ts'],
  ['actors', '../client/connect.ts'],
  ['actors', 'nats'],
  ['client', '../transport/bus/bus.ts'],
  ['client', '../actors/host.ts'],
  ['api', '../cli/main.ts'],
  ['api', '../test/support/nats.ts'],
  ['cli', '../runtime/error.ts'],
  ['examples', '../api/index.ts'],
  ['examples/town', '../../api/index.ts'],
  ['examples/town', '../other/world.ts'],
  ['examples/town/page', '../../../client/connect.ts'],
  ['examples/town/page/scene', '../../../../client/connect.ts'],
];

const allowedImports = [
  ['runtime/math', '../base/error.ts'],
  ['runtime', '@noble/hashes/sha2.js'],
  ['transport/bus', '../../runtime/base/error.ts'],
  ['transport/nats', 'nats'],
  ['actors', '../transport/bus/bus.ts'],
  ['actors', 'xstate'],
  ['client', '../runtime/error.ts'],
  ['client', '../transport/wire/frame.ts'],
  ['client/replica', '../../transport/wire/stream/frame.ts'],
  ['api', '../client/connect.ts'],
  ['cli', '../api/host.ts'],
  ['examples/town', 'seamline/client'],
  ['examples/town', 'three'],
  ['examples/town/page', '../world.ts'],
  ['examples/town/page/scene', '../../client/input.ts'],
  ['test', '../actors/host.ts'],
  ['runtime/systems/physics', '../portals/admission.ts'],
  ['runtime/systems/physics', '../../simulation/simulation.ts'],
  ['actors/host', '../admin/event-publisher.ts'],
  ['actors/shared', '../../runtime/session/session-state.ts'],
  ['api/testing', '../host/options.ts'],
];

const outOfOrder = [
  ['runtime/durable', '../entity/entity.ts'],
  ['runtime/simulation', '../systems/physics/bodies.ts'],
  ['runtime/systems/portals', '../physics/bodies.ts'],
  ['runtime/systems/carriers', '../portals/handle.ts'],
  ['runtime/unlisted', '../base/error.ts'],
  ['actors/admin', '../host/host.ts'],
  ['transport/bus', '../nats/connect.ts'],
  ['client/prediction', '../connect.ts'],
  ['api/host', '../admin/server.ts'],
  ['api/host', '../testing/test-mesh.ts'],
  ['api', './testing.ts'],
  ['cli', '../api/testing.ts'],
  ['cli/console', '../main.ts'],
];

/** A folder, the source planted there, and the rule that must object to it, if any. */
const cases: [string, string, string | undefined][] = [
  ...forbiddenImports.map(([folder, from]): [string, string, string] => [
    folder,
    importing(from),
    'no-restricted-imports',
  ]),
  ...allowedImports.map(([folder, from]): [string, string, undefined] => [folder, importing(from), undefined]),
  ...outOfOrder.map(([folder, from]): [string, string, string] => [folder, importing(from), 'folder-order']),
  ['runtime/entity', "import type { T } from '../replication/track.ts';\nexport type U = T;", 'folder-order'],
  ['runtime/entity', "export type T = import('../replication/track.ts').Track;", 'folder-order'],
  ['runtime/entity', "export * from '../replication/track.ts';", 'folder-order'],
  ['runtime/entity', "export const late = import('../replication/track.ts');", 'folder-order'],
  ['runtime', "export type { Bus } from '../transport/bus/bus.ts';", 'no-restricted-imports'],
  ['runtime', "export const late = import('../actors/host.ts');", 'no-restricted-imports'],
  ['runtime', importing('node:fs'), 'no-nodejs-modules'],
  ['runtime', importing('fs'), 'no-nodejs-modules'],
  ['client', importing('node:events'), 'no-nodejs-modules'],
  ['runtime', 'export const now = Date.now();', 'no-restricted-globals'],
  ['runtime', 'export const now = performance.now();', 'no-restricted-globals'],
  ['runtime', 'setTimeout(() => {}, 1);', 'no-restricted-globals'],
  ['runtime', 'export const roll = Math.random();', 'no-restricted-properties'],
  ['actors', 'export const loose: any = 1;', 'no-explicit-any'],
  ['test', 'export const loose: any = 1;', undefined],
  ['actors', 'export async function work(): Promise<void> {}\nwork();', 'no-floating-promises'],
  ['actors', 'export const first = (list?: unknown[]): number => list![0] as number;', undefined],
];

const fileOf = (index: number) => `${cases[index][0]}/planted-${index}.ts`;
const project = mkdtempSync(join(tmpdir(), 'seamline-lint-'));
let status: number | null;
let diagnostics: { filename: string; code: string; message: string }[];

beforeAll(() => {
  mkdirSync(join(project, 'test/lint'), { recursive: true });
  for (const file of ['.oxlintrc.json', 'test/lint/folder-order.js', 'tsconfig.json', 'package.json'])
    copyFileSync(join(root, file), join(project, file));
  symlinkSync(join(root, 'node_modules'), join(project, 'node_modules'), 'junction');
  cases.forEach(([, source], index) => {
    const file = join(project, fileOf(index));
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `${source}\n`);
  });
  const oxlint = join(root, 'node_modules/oxlint/bin/oxlint');
  const options = ['--type-aware', '--deny-warnings', '--format=json'];
  const run = spawnSync(process.execPath, [oxlint, ...options, ...cases.map((_, index) => fileOf(index))], {
    cwd: project,
    encoding: 'utf8',
  });
  status = run.status;
  diagnostics = JSON.parse(run.stdout).diagnostics;
});
afterAll(() => rmSync(project, { recursive: true, force: true }));

test('the planted violations fail the run', () => {
  expect(status).toBe(1);
});

test('an import out of order is told what its folder may import', () => {
  expect(diagnostics.map(({ message }) => message)).toContain(
    'Of runtime/, durable may import base, math, schema, and not runtime/entity/entity.ts.',
  );
});

test.each(cases.map(([folder, source, rule], index) => ({ folder, line: source.split('\n')[0], rule, index })))(
  'in $folder, $line meets $rule',
  ({ rule, index }) => {
    const found = diagnostics.filter(({ filename }) => filename === fileOf(index)).map(({ code }) => code);
    expect(found).toEqual(rule ? [expect.stringContaining(`(${rule})`)] : []);
  },
);
