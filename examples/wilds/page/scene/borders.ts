import type { Vec3 } from 'seamline';
import type { Client, MeshView } from 'seamline/client';
import { BufferGeometry, Color, DoubleSide, Float32BufferAttribute, Mesh, MeshBasicMaterial } from 'three';
import { plotAt, plotMetres } from '../../catalog.ts';
import { cave, heightAt } from '../../terrain.ts';
import type { Wilds } from '../../world.ts';
import { colourOfHost, colourOfPlayer } from '../colours.ts';
import type { Patch } from './land.ts';

export const groundAt = (scopeKey: string, x: number, z: number): number =>
  scopeKey === '' ? heightAt(x, z) : cave.floorY;

export interface Area extends Patch {
  readonly borderMetres: number;
}

const white = new Color('white');
const plot = (center: Vec3, colour: Color): Area => ({
  center,
  size: [plotMetres, 0, plotMetres],
  colour,
  strength: 0.14,
  borderMetres: 0.7,
});

/** The mesh's regions, or else the claims, and for a player who looks for land, the plot that they stand on. */
export function areasOf(client: Client<Wilds>, mesh: MeshView | undefined, isBuilding: boolean): Area[] {
  const { me } = client;
  if (mesh) {
    const shown = mesh.regions.filter(
      ({ center }) => Math.hypot(center[0] - me.position[0], center[2] - me.position[2]) < 200,
    );
    return shown.map(({ center, size, host }) => ({
      center,
      size,
      colour: new Color(colourOfHost(host)),
      strength: host === null ? 0.9 : 0.55,
      borderMetres: 2.6,
    }));
  }
  if (me.scopeKey !== '') return [];
  const claims = client
    .all('banner')
    .map(({ position, state }) => plot(plotAt(position).center, colourOfPlayer(state.owner.id)));
  const { center, isCommon } = plotAt(me.position);
  return isBuilding && !isCommon && !me.ownerState.claim ? [plot(center, white), ...claims] : claims;
}

/** A curtain of light along the edge of each area, which follows the ground. */
export class Borders extends Mesh {
  override material = new MeshBasicMaterial({
    vertexColors: true,
    transparent: true,
    depthWrite: false,
    side: DoubleSide,
    forceSinglePass: true,
  });

  show(areas: readonly Area[], scopeKey: string): void {
    const [positions, colours]: number[][] = [[], []];
    for (const { center, size, colour, borderMetres } of areas) {
      const { r, g, b } = colour.clone().lerp(white, 0.55);
      const steps = Math.ceil(size[0] / 4);
      const corners = [
        [-1, -1],
        [1, -1],
        [1, 1],
        [-1, 1],
        [-1, -1],
      ];
      for (let side = 0; side < 4; side++) {
        const along = (axis: number, share: number): number =>
          center[2 * axis] +
          (size[2 * axis] / 2 - 0.1) * (corners[side][axis] * (1 - share) + corners[side + 1][axis] * share);
        for (let step = 0; step < steps; step++) {
          for (const [next, up] of [
            [0, 0],
            [1, 0],
            [0, 1],
            [0, 1],
            [1, 0],
            [1, 1],
          ]) {
            const [x, z] = [0, 1].map((axis) => along(axis, (step + next) / steps));
            positions.push(x, groundAt(scopeKey, x, z) + up * borderMetres - 0.05, z);
            colours.push(r, g, b, up ? 0 : 0.95);
          }
        }
      }
    }
    this.geometry.dispose();
    this.geometry = new BufferGeometry()
      .setAttribute('position', new Float32BufferAttribute(positions, 3))
      .setAttribute('color', new Float32BufferAttribute(colours, 4));
  }
}
