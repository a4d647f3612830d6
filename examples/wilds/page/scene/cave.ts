import type { PieceSpec, Vec3 } from 'seamline';
import { Color, HemisphereLight, Mesh, PlaneGeometry, PointLight } from 'three';
import { cave, caveAperture, caveGeometry, caveMouth } from '../../terrain.ts';
import { caveCrystals } from './models.ts';
import { bothSides, crag, glowing, grain, join, lit, lump, part, post, type Shape, times } from './shapes.ts';
import { Stage } from './stage.ts';

/** Draws the boxes that the physics has, as rock. */
export const rockOf = (pieces: readonly PieceSpec[], colour: string, lift = 0): Shape[] =>
  pieces.flatMap((piece) =>
    'box' in piece && piece.box ? crag(colour, piece.box, piece.position as Vec3).translate(0, lift, 0) : [],
  );

/** What stands on and in the rock around the cave's mouth, in the camp. */
export function mouthScenery(): Shape[] {
  const [x, y, z] = caveMouth;
  const { halfWidth, halfHeight } = caveAperture;
  return [
    lump('#8a8f9c', [4.6, 2.6, 3.2], [x, y + 3.9, z + 2.9]),
    lump('#7c8190', [2.6, 2.8, 2.2], [x + 1.4, y + 5.4, z + 3.2]),
    ...bothSides((side) => [
      lump('#858a98', [1.3, 3.6, 2.7], [x + side * 3.7, y + 0.2, z + 2.6]),
      post('#6b4a32', [0.2, 0.2, 4.1], [x + side * halfWidth, y, z - 0.2]),
    ]),
    post('#6b4a32', [0.24, 0.24, 5.2])
      .rotateZ(Math.PI / 2)
      .translate(x, y + halfHeight, z - 0.2),
    // What shows in the doorway while it is not open.
    part(new PlaneGeometry(2.2 * halfWidth, 2.2 * halfHeight).rotateY(Math.PI), '#17132b', [x, y, z + 0.5]),
  ];
}

/** Every party's cave looks the same, so one stage serves. It has no roof, only darkness above. */
export function createCave(): Stage {
  const { floorY, halfWidth, depth } = cave;
  const [floor, ...walls] = caveGeometry;
  const alongWalls = (count: number, make: (index: number) => Shape): Shape[] =>
    times(count, (index) =>
      make(index).translate((index % 2 ? 1 : -1) * (halfWidth - 0.2), floorY, 1 + ((depth - 2) * index) / count),
    );
  const rock = join(
    rockOf([floor], '#5d5878', -0.15),
    rockOf(walls, '#686288'),
    alongWalls(22, (index) => post('#7a739c', [0.7, 0.05, 2 + 6 * grain(index, 1)], [0, 1, 0], 5)),
  );
  const gems = join(
    alongWalls(13, (index) => caveCrystals(index % 3 ? '#5ff0ff' : '#d98bff').scale(1.5, 1.5, 1.5)),
    times(5, (index) =>
      caveCrystals('#5ff0ff')
        .scale(2, 2.4, 2)
        .translate(4 * index - 8, floorY, depth - 0.2),
    ),
  );
  const stage = new Stage();
  const gleam = new PointLight('#5fdcff', 40, 34, 1.2);
  gleam.position.set(0, 2, depth - 5);
  Object.assign(stage.fog, { color: new Color('#0d0b1c'), near: 14, far: 60 });
  stage.lantern.intensity = 26;
  // Turned inside out, so that it is seen from within.
  const dark = new Mesh(lump('#0d0b1c', [-150, 150, 150]), glowing);
  return stage.add(
    new Mesh(rock, lit),
    new Mesh(gems, glowing),
    dark,
    gleam,
    new HemisphereLight('#8f8fe0', '#2a2545', 1.1),
  );
}
