// Each model faces +z, with its origin where its entity's position is. An instance's colour multiplies the model's.
import { RingGeometry } from 'three';
import { block, bothSides, join, lump, part, post, type Shape, times } from './shapes.ts';

const [bark, timber, plank, stone, iron, fur] = ['#6b4a32', '#7d5636', '#c39a62', '#9aa0ab', '#cfd6de', '#707684'];

const frame = (): Shape[] => [
  ...bothSides((side) => block(timber, [0.36, 4.2, 0.44], [side * 1.9, 0.1, 0])),
  block(timber, [4, 0.3, 0.4], [0, 1.85, 0]),
];

const crystals = (colour: string): Shape[] =>
  times(5, (index) =>
    post(colour, [0.2, 0.02, 1 + 0.2 * (index % 3)], [0, 0.75, 0], 4)
      .rotateZ(index === 0 ? 0 : 0.75)
      .rotateY(index * 1.6),
  );

export const litModels = {
  // A trunk stands on its origin, and a crown has its own at the trunk's top.
  trunk: post(bark, [0.4, 0.22, 3.5], [0, 1.45, 0]),
  pine: join(
    times(3, (tier) =>
      post(['#2f7d4f', '#379058', '#44a262'][tier], [1.9 - 0.45 * tier, 0, 2.4], [0, 0.4 + 1.25 * tier, 0], 7),
    ),
  ),
  oak: join(
    lump('#6db548', [1.9, 1.5, 1.9], [0, 1, 0]),
    lump('#88c653', [1.3, 1.1, 1.3], [0.8, 2, 0.3]),
    lump('#58a344', [1.2, 1, 1.2], [-1.1, 0.5, -0.6]),
  ),
  stump: join(post(bark, [0.44, 0.36, 0.8], [0, -1.8, 0]), post(plank, [0.32, 0.32, 0.04], [0, -1.39, 0])),
  rock: join(lump(stone, [1.05, 0.95, 1], [0, -0.1, 0]), lump('#b3b8c0', [0.5, 0.42, 0.5], [0.8, -0.4, 0.4])),
  vein: lump('#5b5a6b', [0.95, 0.9, 0.9], [0, -0.2, 0]),
  rubble: join(times(4, (index) => lump(stone, [0.3, 0.22, 0.26], [0.45, -0.5, 0]).rotateY(index * 1.8))),
  chest: join(block(timber, [1.2, 0.6, 0.8], [0, -0.1, 0]), block('#f2b632', [1.24, 0.08, 0.84], [0, 0.16, 0])),
  lid: join(block(timber, [1.2, 0.26, 0.8], [0, 0.33, 0]), block('#f2b632', [0.2, 0.3, 0.86], [0, 0.33, 0])),

  wall: join(
    frame(),
    times(7, (row) => block(row % 2 ? plank : '#b78d57', [3.6, 0.53, 0.26], [0, 0.53 * row - 1.7, 0])),
  ),
  doorway: join(frame()),
  /** One of a door's two leaves, about its hinge. */
  leaf: join(
    block('#a5563a', [1.7, 3.6, 0.14], [0.85, -0.1, 0]),
    bothSides((side) => block('#3d3f48', [1.7, 0.14, 0.2], [0.85, 0.4 + 0.8 * side, 0])),
  ),
  floor: join(
    block('#7d828c', [4, 0.96, 4]),
    bothSides((x) => bothSides((z) => block(x === z ? '#b9bcc2' : '#aaaeb6', [1.92, 1, 1.92], [x, 0, z]))),
  ),
  stall: join(
    block(plank, [1.9, 1.3, 0.9], [0, -0.15, 0]),
    block(timber, [2.1, 0.12, 1.1], [0, 0.55, 0]),
    bothSides((side) => block(timber, [0.12, 1.7, 0.12], [side * 0.95, 1.35, 0])),
    times(3, (stripe) => block('#fff6e5', [0.4, 0.1, 1.7], [0.8 * stripe - 0.8, 2.2, 0])),
  ),
  awning: join(times(4, (stripe) => block('#fff', [0.4, 0.1, 1.7], [0.8 * stripe - 1.2, 2.2, 0]))),
  wares: join(times(3, (index) => lump('#fff', [0.24, 0.22, 0.24], [0.55 * index - 0.55, 0.8, 0]))),
  pole: join(post(timber, [0.09, 0.06, 5], [0, 2.3, 0]), lump('#f2b632', [0.16, 0.16, 0.16], [0, 4.9, 0])),
  flag: block('#fff', [1.6, 1, 0.05], [0.85, 4.1, 0]),

  coat: post('#fff', [0.4, 0.27, 0.8], [0, 0.05, 0]),
  hat: post('#fff', [0.36, 0, 0.5], [0, 1.08, 0]),
  head: join(
    lump('#f3c9a0', [0.29, 0.29, 0.29], [0, 0.68, 0]),
    bothSides((side) => block('#2b2b33', [0.06, 0.08, 0.06], [side * 0.1, 0.7, 0.24])),
    block(timber, [0.42, 0.46, 0.24], [0, 0.15, -0.36]),
  ),
  // Limbs hang from their joint.
  leg: block('#43404f', [0.19, 0.62, 0.22], [0, -0.3, 0]),
  arm: block('#fff', [0.15, 0.56, 0.17], [0, -0.24, 0]),
  axe: join(block(timber, [0.06, 0.06, 0.8], [0, -0.52, 0.25]), block(iron, [0.06, 0.3, 0.2], [0, -0.6, 0.56])),
  wolf: join(
    block(fur, [0.46, 0.42, 1.1], [0, 0.18, -0.1]),
    block('#9096a3', [0.56, 0.54, 0.45], [0, 0.22, 0.3]),
    block(fur, [0.4, 0.36, 0.36], [0, 0.42, 0.68]),
    block('#c9ccd4', [0.2, 0.17, 0.3], [0, 0.34, 0.98]),
    bothSides((side) => post('#4a4e5a', [0.1, 0, 0.24], [side * 0.13, 0.7, 0.62], 4)),
    post('#9096a3', [0.04, 0.13, 0.65], [0, -0.3, 0], 4).rotateX(1.1).translate(0, 0.32, -0.6),
  ),
  cart: join(
    block(plank, [1.6, 0.5, 1.9], [0, 0.1, 0]),
    bothSides((side) => [
      block('#b5472f', [0.1, 0.5, 1.9], [side * 0.8, 0.55, 0]),
      block('#b5472f', [1.6, 0.5, 0.1], [0, 0.55, side * 0.92]),
      ...bothSides((end) =>
        post(bark, [0.45, 0.45, 0.16], [0, 0, 0], 9)
          .rotateZ(Math.PI / 2)
          .translate(side * 0.95, -0.08, end * 0.6),
      ),
    ]),
    block(timber, [0.1, 0.1, 0.9], [0, 0.1, 1.35]),
  ),
};

/** These shine by night too. */
export const glowingModels = {
  ore: join(crystals('#ffb03a')),
  eyes: join(bothSides((side) => block('#ff3b2e', [0.09, 0.07, 0.04], [side * 0.12, 0.5, 0.87]))),
  flame: join(post('#ff7a26', [0.45, 0, 1.1], [0, 0.55, 0], 5), post('#ffd84a', [0.3, 0, 0.7], [0.1, 0.35, -0.2], 5)),
  ring: part(new RingGeometry(0.88, 1, 24).rotateX(-Math.PI / 2), '#fff'),
};

export type ModelName = keyof typeof litModels | keyof typeof glowingModels;

/** Scenery, which nothing bumps into. */
export const campfire = (): Shape[] => [
  ...times(9, (index) => lump(stone, [0.24, 0.2, 0.22], [0.8, 0.08, 0]).rotateY(index * 0.7)),
  ...times(3, (index) => block(bark, [1.1, 0.16, 0.16], [0, 0.12, 0]).rotateY(index * 1.05)),
];

export const caveCrystals = (colour: string): Shape => join(crystals(colour));
