import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { importWorld } from '../../transport/store/archive.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { journalFormat } from '../../transport/wire/journal-record.ts';
import { meshOf } from '../support/mesh.ts';
import { loadEntries } from '../support/old-store.ts';
import { fileOf, keepsake } from './keepsake.ts';

const formats = Array.from({ length: journalFormat }, (_, index) => index + 1);

const loaders = {
  entries: (store, _, journals) => loadEntries(store, journals),
  export: (store, format) => importWorld(store, fileOf(format, 'seamline')),
};

test.each(formats.flatMap((format) => Object.keys(loaders).map((form) => [format, form] as const)))(
  'a world in format %d, as its %s, opens whole and plays on',
  async (format, form) => {
    const { stoppedAtMs, token, journals } = JSON.parse(readFileSync(fileOf(format, 'json'), 'utf8'));
    const store = new MemoryStore();
    await loaders[form](store, format, journals);
    const mesh = await meshOf(
      keepsake(async () => {}),
      { hosts: 1, store, startMs: stoppedAtMs + 1000 },
    );
    const { me } = await mesh.connect({ token });
    await mesh.run(21);

    expect([me.latestPosition, me.state.coins, me.ownerState]).toEqual([[1, 2, 3], 1, { bag: ['épée'] }]);
    expect((await mesh.describe(me.id)).serverState).toEqual({ secret: 'moss' });
    expect((await mesh.describe('bank:town')).state.coins).toBe(1);
    expect(await mesh.ask('portal/yard/door', 'sys.describe', { party: 'owls' })).toMatchObject({ state: 'Open' });
    const entities = await mesh.census();
    const one = (kind) => entities.find(({ id }) => id.startsWith(kind));
    const chests = entities.filter(({ id }) => id.startsWith('chest'));
    expect(chests.map(({ state }) => `${state.name.replace(/rt_\d+/, 'shed')}: ${state.coins}`).sort()).toEqual([
      'of far away: 1',
      'of room: 0',
      'of shed: 0',
      'of yard: 2',
    ]);
    expect(chests.find(({ state }) => state.name === 'of yard').location).toMatchObject({
      containerId: `cart#${one('cart').id}`,
      localPosition: [0.5, 0, 0],
    });
    expect([one('cart').position[0], one('crate').position[2]]).toEqual([
      expect.closeTo(24, 0),
      expect.closeTo(-33, 0),
    ]);
  },
);
