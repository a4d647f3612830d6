import { expect, test } from 'vitest';
import { containerKey } from '../../runtime/base/actor-key.ts';
import { doorKey } from '../../runtime/topology/doors.ts';
import { FarSides } from '../../runtime/systems/portals/far-sides.ts';
import { PlacementView } from '../../runtime/topology/placement-view.ts';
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
  const placement = new PlacementView(hall()['~model'].world);
  const write = (door) => void placement.apply([['doors', doorKey(door), door]]);
  placement.apply([['places', container, { id: 'yard', center: [0, 0, 0], size: [200, 40, 200] }]]);
  for (const far of [instance, abandoned, present]) write({ container, portal: 'door', far });
  const faces = () => ['vault/a', 'moon', 'plaza'].map((key) => placement.scope(key).faces.map(({ frame }) => frame));
  expect(faces()).toEqual([[instance], [abandoned], [present]]);

  const [portal] = placement.byId('yard')!.portals;
  const ports: any = { container, placement, table: new Map([['door', present]]), linksOf: () => links, write };
  new FarSides(ports).restore(portal);
  expect(faces()).toEqual([[instance], [], [old, present]]);
  expect(new FarSides({ ...ports, container: containerKey('square') }).fixedOf(portal)).toEqual(present);
});
