import { CircleGeometry, CylinderGeometry, RingGeometry, SphereGeometry } from 'three';
import { box, column, merge, paint, type Shape } from './shapes.ts';

const head = (): Shape => paint(new SphereGeometry(0.27, 7, 4), '#f5cfa8', [0, 1.38, 0]);

/** Each faces +z. A figure's colour multiplies its model's. */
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
  shadow: paint(new CircleGeometry(0.5, 8).rotateX(-Math.PI / 2), '#000000', [0, 0.035, 0]),
  ring: paint(new RingGeometry(0.6, 0.75, 20).rotateX(-Math.PI / 2), '#ffd21f', [0, 0.05, 0]),
  coin: paint(new CylinderGeometry(0.3, 0.3, 0.08, 12).rotateX(Math.PI / 2), '#ffd21f', [0, 0, 0]),
};

export type ModelName = keyof typeof models;
