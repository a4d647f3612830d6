import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { connect } from 'seamline/client';
import { expect, onTestFinished, test } from 'vitest';
import { Backups } from '../chaos/backups.ts';
import { world } from '../chaos/game.mjs';
import { tempFolder } from '../support/temp-folder.ts';
import { until } from '../support/until.ts';
import { embeddedRig, natsRig, play } from './playing.ts';
import { seamline } from './seamline.ts';

const refusal = (reason: RegExp) => ({ code: 1, output: expect.stringMatching(reason) });

test('a world goes from the embedded store to NATS whole, and bad archives and targets are refused', async () => {
  const folder = tempFolder();
  const archive = join(folder, 'world.gz');
  const [source, target] = await Promise.all([embeddedRig(), natsRig({ nodes: 1, hosts: 1 })]);
  const [fromSource, onTarget] = [
    ['--data', source.data],
    ['--nats', target.nats.servers[0]],
  ];

  const load = await play(source);
  await load.restBots();
  const before = await source.asking((ask) => load.audit(ask));
  load.close();
  expect(before.violations).toEqual([]);
  expect(await seamline('export', archive, ...fromSource)).toMatchObject({ code: 0 });

  const whole = readFileSync(archive);
  const bad: [string, Uint8Array | string, RegExp][] = [
    ['cut', whole.subarray(0, whole.length >> 1), /cut off|unexpected end of file/],
    ['trailer', whole.subarray(0, -4), /cut off|unexpected end of file/],
    ['text', 'Not a world at all.\n', /not an export|incorrect header check/],
    ['zipped', gzipSync('Zipped, but not a world at all.\n'), /not an export/],
  ];
  for (const [name, content, reason] of bad) {
    writeFileSync(join(folder, name), content);
    const ending = await seamline('import', join(folder, name), ...onTarget);
    expect(ending, name).toEqual(refusal(reason));
    expect(ending.output).toContain('Nothing was written.');
  }
  expect(await seamline('import', archive, ...onTarget)).toMatchObject({ code: 0 });
  expect(await seamline('import', archive, ...onTarget)).toEqual(refusal(/has a world in it already/));

  await target.hosts[0].start();
  const after = await target.asking((ask) => load.audit(ask));
  const byId = ({ census }) => Object.fromEntries(census.entities.map((entity) => [entity.id, entity]));
  expect(byId(after)).toEqual(byId(before));
  for (const { token, identity, pawns } of load.bots) {
    const client = await connect(world, { url: target.hosts[0].url, token });
    onTestFinished(() => client.close());
    expect([client.identity, client.me.id]).toEqual([identity, ...pawns]);
  }
}, 120_000);

test.each([
  ['the embedded store', embeddedRig],
  ['NATS', () => natsRig({ nodes: 1, hosts: 2 })],
])(
  'an export from %s, taken under trades and handovers, has every coin once',
  async (_, newRig) => {
    const rig = await newRig();
    const load = await play(rig);
    const backups = new Backups(rig, load);
    await until('some trades', () => load.trades.done > 3);
    await backups.take();
    await load.recovered();
    await load.restBots();
    await rig.stop();
    expect(await backups.audit(1)).toEqual({ exports: 1, exportsAudited: 1, violations: [] });
  },
  120_000,
);
