// What stands in a new cell or cave, and how it is gathered and grows back.
import type { Behaviour, ContainerSelf, Vec3 } from 'seamline';
import { type ResourceType, resources } from '../catalog.ts';
import { campMetres, cave, caveAperture, caveMouth, cellMetres, daySeconds, heightAt, woodsAt } from '../terrain.ts';
import type { Wilds } from '../world.ts';
import { type Commands, gain, pace, reach, refuse } from './common.ts';

type Place = ContainerSelf<Wilds>;
type Spot = readonly [type: ResourceType | 'wolf' | 'cart', x: number, z: number];

const regrowSeconds = 90;

// biome-ignore format: a map is easier to read in rows
const campSpots: Spot[] = [
  ['tree', 9, 3], ['tree', 11, -2], ['tree', 12, 7], ['tree', 8, -8], ['tree', -8, 10], ['tree', 2, -12],
  ['rock', -10, 2], ['rock', -12, -3], ['vein', -9, -8], ['cart', 6, 11], ['cart', -4, -11],
];
// biome-ignore format: as above
const caveSpots: Spot[] = [
  ['chest', 0, 27], ['chest', -7, 25], ['chest', 7, 25], ['vein', -8, 10], ['vein', 8, 14], ['wolf', 0, 23],
];

/** One spot in each square of 8 m at most, so that nothing overlaps, and there is always a way through. */
function wildSpots(cell: Place): Spot[] {
  const spots: Spot[] = [];
  for (let square = 0; square < (cellMetres / 8) ** 2; square++) {
    const x = cell.center[0] - cellMetres / 2 + 8 * (square % (cellMetres / 8)) + 1 + 6 * cell.random();
    const z = cell.center[2] - cellMetres / 2 + 8 * Math.floor(square / (cellMetres / 8)) + 1 + 6 * cell.random();
    const [luck, metresOut] = [cell.random(), Math.hypot(x, z)];
    if (metresOut < campMetres + 4) continue;
    if (luck < 0.55 * woodsAt(x, z)) spots.push(['tree', x, z]);
    else if (luck > 0.99 && metresOut > 3 * campMetres) spots.push(['wolf', x, z]);
    else if (luck > 0.9) spots.push([luck > 0.96 ? 'vein' : 'rock', x, z]);
  }
  return spots;
}

function put(place: Place, [type, x, z]: Spot): undefined {
  const height = type === 'wolf' || type === 'cart' ? 1.1 : resources[type].box[1] - 0.2;
  const home: Vec3 = [x, (place.cell ? heightAt(x, z) : cave.floorY) + height / 2, z];
  const position: Vec3 = [x - place.center[0], home[1] - place.center[1], z - place.center[2]];
  if (type === 'wolf' || type === 'cart') place.spawn(type, { position, serverState: { home } });
  else place.spawn('resource', { position, state: { type, left: resources[type].swings } });
}

export function populate(place: Place): undefined {
  for (const spot of place.cell ? wildSpots(place) : caveSpots) put(place, spot);
  if (place.id !== 'wild-0-0') return;
  for (const spot of campSpots) put(place, spot);
  place.addPortal({ id: 'cave', position: caveMouth, aperture: caveAperture, far: { template: 'cave' } });
  place.send('sky:sun', 'rise');
}

export const gathering = {
  // The tree and the pack change in one transaction, so two players never both get its last log.
  gather(self, id) {
    pace(self);
    const { state } = reach(self, 'resource', id);
    if (state.left === 0) refuse('There is nothing left.');
    const { item, amount } = resources[state.type];
    gain(self, { [item]: amount });
    if (--state.left === 0) self.send(id, 'spent');
    self.emit('swung', { at: id });
    return { item, amount, left: state.left };
  },
} satisfies Commands;

export const resource: Behaviour<Wilds, 'resource'> = {
  messages: {
    spent(self) {
      self.solid = false;
      self.every(regrowSeconds, 'regrow');
    },
    regrow(self) {
      if (self.obstacles('resource', { state: self.state }).length > 0) return;
      self.state.left = resources[self.state.type].swings;
      self.solid = true;
      self.cancel('regrow');
    },
  },
};

export const sky: Behaviour<Wilds, 'sky'> = {
  messages: { rise: (self) => void (self.state.dawnAt = self.now - 0.1 * daySeconds) },
};
