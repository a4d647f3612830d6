import { expect, test } from 'vitest';
import { containerKey } from '../../runtime/mail/actor-key.ts';
import { doorKey } from '../../runtime/placement/doors.ts';
import { FarSides } from '../../runtime/portal/far-sides.ts';
import { Atlas } from '../../runtime/space/atlas.ts';
import { hall } from '../support/hall.ts';

test('the door rows that release 0.4.0 left of a redirected portal are mended when its container starts', () => {
  const container = containerKey('yard');
  const side = (scopeKey, x) => ({ scopeKey, origin: [x, 0, 0], rotation: [0, 0, 0, 1] });
  const [instance, abandoned, old, present] = [side('vault/a', 0), side('moon', 0), side('plaza', 1), side('plaza', 2)];
  const links = new Map(
    (
      [
        ['a', 'Closed', instance],
        ['b', 'Closed', abandoned],
        ['c', 'Open', old],
        ['d', 'Open', present],
      ] as const
    ).map(([party, state, far]) => [party, { party, state, far }]),
  );
  const atlas = new Atlas(hall()['~model'].world);
  const write = (door) => void atlas.apply([['doors', doorKey(door), door]]);
  atlas.apply([['places', container, { id: 'yard', center: [0, 0, 0], size: [200, 40, 200] }]]);
  for (const far of [instance, abandoned, present]) write({ container, portal: 'door', far });
  const faces = () => ['vault/a', 'moon', 'plaza'].map((key) => atlas.scope(key).faces.map(({ frame }) => frame));
  expect(faces()).toEqual([[instance], [abandoned], [present]]);

  const [portal] = atlas.byId('yard')!.portals;
  const ports: any = { container, atlas, table: new Map([['door', present]]), linksOf: () => links, write };
  new FarSides(ports).restore(portal);
  expect(faces()).toEqual([[instance], [], [old, present]]);
  expect(new FarSides({ ...ports, container: containerKey('square') }).fixedOf(portal)).toEqual(present);
});
