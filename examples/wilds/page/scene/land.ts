import type { Vec3 } from 'seamline';
import type { DrawnCell } from 'seamline/client';
import { BufferGeometry, Color, Float32BufferAttribute, Group, MathUtils, Mesh } from 'three';
import { caveMouth, heightAt, isInCamp, woodsAt } from '../../terrain.ts';
import { mouthScenery, rockOf } from './cave.ts';
import { campfire } from './models.ts';
import { grain, join, lit, lump, post, type Shape, times } from './shapes.ts';

/** A rectangle of the ground that takes on a colour. */
export interface Patch {
  readonly center: Vec3;
  readonly size: Vec3;
  readonly colour: Color;
  /** From 0 to 1. */
  readonly strength: number;
}

const [heath, meadow, forest, earth] = ['#c2c46a', '#8cc456', '#55a04e', '#c9a66f'].map((hex) => new Color(hex));
const flowers = ['#ffffff', '#ffd84d', '#f58bb0'];

const overlaps = (patch: Patch, x: number, z: number, margin = 0): boolean =>
  Math.abs(x - patch.center[0]) < patch.size[0] / 2 + margin &&
  Math.abs(z - patch.center[2]) < patch.size[2] / 2 + margin;

/** The camp's hearth, and the path from it to the cave. */
const isTrodden = (x: number, z: number): boolean =>
  Math.hypot(x, z) < 4 + 1.5 * grain(x, z) || (Math.abs(x) < 2 && z > 0 && z < caveMouth[2] + 2);

function groundColour(x: number, z: number): Color {
  const woods = woodsAt(x, z);
  const colour = heath.clone().lerp(meadow, MathUtils.smoothstep(woods, 0, 0.4));
  colour.lerp(forest, MathUtils.smoothstep(woods, 0.45, 1)).lerp(earth, isTrodden(x, z) ? 0.9 : 0);
  return colour.multiplyScalar(0.94 + 0.12 * grain(z, x));
}

/** Two triangles for each square of the height field, relative to the cell's centre. */
function groundOf({ geometry, size }: DrawnCell): Shape {
  const { heights } = geometry.find((piece) => 'heights' in piece)!;
  const squares = heights.length - 1;
  const corner = (column: number, row: number): number[] => [
    (column / squares - 0.5) * size[0],
    heights[row][column],
    (row / squares - 0.5) * size[2],
  ];
  const corners = times(squares ** 2, (index) => {
    const [x, z] = [index % squares, Math.floor(index / squares)];
    return [
      corner(x, z),
      corner(x, z + 1),
      corner(x + 1, z),
      corner(x + 1, z),
      corner(x, z + 1),
      corner(x + 1, z + 1),
    ].flat();
  });
  const ground = new BufferGeometry().setAttribute('position', new Float32BufferAttribute(corners, 3));
  ground.computeVertexNormals();
  return ground.setAttribute('color', new Float32BufferAttribute(corners.length, 3));
}

const plants = [
  join(
    times(3, (blade) =>
      post('#5da548', [0.09, 0, 0.6], [0, 0.2, 0], 3)
        .rotateZ(0.4)
        .rotateY(2.1 * blade),
    ),
  ),
  ...flowers.map((colour) => post(colour, [0.03, 0.13, 0.12], [0, 0.1, 0], 3)),
];
const bush = lump('#4f9c4c', [0.75, 0.55, 0.7], [0, 0.15, 0]);

function sceneryOf({ center, size, geometry, column, row }: DrawnCell): Shape {
  const growth = times(110, (index) => {
    const [x, z] = [0, 2].map((axis) => center[axis] + size[axis] * (grain(column + index, row, axis) - 0.5));
    const plant = index < 30 * woodsAt(x, z) && !isInCamp([x, 0, z]) ? bush : plants[index % 2 ? 0 : 1 + (index % 3)];
    return isTrodden(x, z) ? [] : plant.clone().translate(x, heightAt(x, z), z);
  });
  const camp = column === 0 && row === 0 ? [...campfire(), ...mouthScenery()] : [];
  return join(growth, rockOf(geometry, '#8a8f9c'), camp).translate(-center[0], -center[1], -center[2]);
}

/** The cells that are near enough to be seen. */
export class Land extends Group {
  readonly #grounds = new Map<DrawnCell, { readonly shape: Shape; painted?: string }>();
  #patches: readonly Patch[] = [];

  /** Gives the function that takes the cell away again. */
  addCell(cell: DrawnCell): () => void {
    const meshes = [groundOf(cell), sceneryOf(cell)].map((shape) => new Mesh(shape, lit));
    const [ground, scenery] = meshes;
    ground.receiveShadow = true;
    scenery.castShadow = cell.geometry.length > 1;
    for (const mesh of meshes) this.add(mesh.translateX(cell.center[0]).translateZ(cell.center[2]));
    this.#grounds.set(cell, { shape: ground.geometry });
    this.#paintCell(cell);
    return () => {
      this.#grounds.delete(cell);
      for (const mesh of meshes) mesh.removeFromParent().geometry.dispose();
    };
  }

  /** Where patches overlap, the last counts. */
  paint(patches: readonly Patch[]): void {
    this.#patches = patches;
    for (const cell of this.#grounds.keys()) this.#paintCell(cell);
  }

  #paintCell(cell: DrawnCell): void {
    const [midX, , midZ] = cell.center;
    const ground = this.#grounds.get(cell)!;
    const patches = this.#patches.filter((patch) => overlaps(patch, midX, midZ, cell.size[0] / 2));
    const painted = JSON.stringify(patches);
    if (painted === ground.painted) return;
    ground.painted = painted;
    const { position, color } = ground.shape.attributes;
    for (let first = 0; first < position.count; first += 3) {
      const x = midX + (position.getX(first) + position.getX(first + 1) + position.getX(first + 2)) / 3;
      const z = midZ + (position.getZ(first) + position.getZ(first + 1) + position.getZ(first + 2)) / 3;
      const patch = patches.findLast((one) => overlaps(one, x, z));
      const { r, g, b } = patch ? groundColour(x, z).lerp(patch.colour, patch.strength) : groundColour(x, z);
      for (let corner = first; corner < first + 3; corner++) color.setXYZ(corner, r, g, b);
    }
    color.needsUpdate = true;
  }
}
