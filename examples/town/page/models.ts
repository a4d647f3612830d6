import { CircleGeometry, CylinderGeometry, RingGeometry, SphereGeometry } from 'three';
import { middleHeights } from '../layout.ts';
import { box, column, merge, paint, type Shape } from './shapes.ts';

const head = (): Shape => paint(new SphereGeometry(0.27, 7, 4), '#f5cfa8', [0, 1.38, 0]);

const sides = [-1, 1];
const [side, deck] = [2 * middleHeights.crate, middleHeights.cart];

/** Each faces +z, and stands on y = 0. A figure's colour multiplies its model's. */
export const models = {
  coat: column('#ffffff', [0.4, 0.22], 1.15, [0, 0, 0]),
  npc: head(),
  player: merge([
    head(),
    column('#2b3350', [0.46, 0.46], 0.05, [0, 1.56, 0]),
    column('#2b3350', [0.26, 0.22], 0.36, [0, 1.6, 0]),
    column('#ffd35c', [0.27, 0.26], 0.1, [0, 1.61, 0]),
    box('#8a5230', [0.42, 0.5, 0.25], [0, 0.5, -0.32]),
  ]),
  pet: merge([
    box('#e58a3c', [0.3, 0.28, 0.62], [0, 0.18, 0]),
    box('#e58a3c', [0.32, 0.28, 0.28], [0, 0.38, 0.36]),
    box('#fff4e2', [0.16, 0.12, 0.14], [0, 0.4, 0.55]),
    box('#fff4e2', [0.09, 0.3, 0.09], [0, 0.4, -0.33]),
    ...[-0.1, 0.1].flatMap((x) => [
      box('#6e3f1f', [0.09, 0.13, 0.07], [x, 0.66, 0.3]),
      ...[-0.22, 0.22].map((z) => box('#6e3f1f', [0.09, 0.18, 0.09], [x, 0, z])),
    ]),
  ]),
  crate: merge([
    box('#dba55e', [side - 0.06, side - 0.06, side - 0.06], [0, 0.03, 0]),
    ...sides.flatMap((one) =>
      sides.flatMap((other) => {
        const [a, b] = [one, other].map((sign) => (sign * (side - 0.12)) / 2);
        const y = a + side / 2 - 0.06;
        return [
          box('#96602e', [0.12, side, 0.12], [a, 0, b]),
          box('#96602e', [side, 0.12, 0.12], [0, y, b]),
          box('#96602e', [0.12, 0.12, side], [b, y, 0]),
        ];
      }),
    ),
  ]),
  cart: merge([
    box('#c9955a', [2.4, 0.12, 4], [0, deck - 0.12, 0]),
    ...sides.flatMap((sign) => [
      box('#c2403a', [0.12, 0.55, 4.1], [sign * 1.2, deck - 0.15, 0]),
      box('#c2403a', [2.4, 0.55, 0.12], [0, deck - 0.15, sign * 2]),
      ...[-1.2, 1.2].flatMap((z) => [
        paint(new CylinderGeometry(0.6, 0.6, 0.16, 12).rotateZ(Math.PI / 2), '#4a3426', [sign * 1.36, 0.6, z]),
        box('#ffd35c', [0.24, 0.24, 0.24], [sign * 1.38, 0.48, z]),
      ]),
    ]),
    column('#4a3426', [0.05, 0.05], 2.4, [0, deck, 2]),
    box('#ffd35c', [0.04, 0.5, 0.9], [0, deck + 1.85, 1.55]),
  ]),
  shadow: paint(new CircleGeometry(0.5, 8).rotateX(-Math.PI / 2), '#000000', [0, 0.035, 0]),
  ring: paint(new RingGeometry(0.6, 0.75, 20).rotateX(-Math.PI / 2), '#ffd21f', [0, 0.05, 0]),
  coin: paint(new CylinderGeometry(0.3, 0.3, 0.08, 12).rotateX(Math.PI / 2), '#ffd21f', [0, 0, 0]),
};

export type ModelName = keyof typeof models;
