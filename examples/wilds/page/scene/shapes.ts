// Flat-coloured parts, which are joined so that a model is one draw call. `at` is a part's middle.
import type { Vec3 } from 'seamline';
import {
  BoxGeometry,
  type BufferGeometry,
  Color,
  CylinderGeometry,
  Float32BufferAttribute,
  IcosahedronGeometry,
  MeshBasicMaterial,
  MeshLambertMaterial,
} from 'three';
import { mergeGeometries } from 'three/addons/utils/BufferGeometryUtils.js';

export type Shape = BufferGeometry;

export const lit = new MeshLambertMaterial({ vertexColors: true });
export const glowing = new MeshBasicMaterial({ vertexColors: true });

/** From 0 to 1, and always the same for one point. */
export const grain = (x: number, y: number, z = 0): number =>
  Math.abs(Math.sin(x * 12.99 + y * 78.23 + z * 37.72) * 43758.5) % 1;

export const times = <T>(count: number, make: (index: number) => T | T[]): T[] =>
  Array.from({ length: count }, (_, index) => index).flatMap(make);

export const bothSides = (make: (side: number) => Shape | Shape[]): Shape[] => [-1, 1].flatMap(make);

export function part(geometry: Shape, colour: string, at: Vec3 = [0, 0, 0]): Shape {
  const shape = (geometry.index ? geometry.toNonIndexed() : geometry).deleteAttribute('uv').translate(...at);
  const rgb = new Color(colour).toArray();
  shape.computeVertexNormals();
  return shape.setAttribute(
    'color',
    new Float32BufferAttribute(
      times(shape.attributes.position.count, () => rgb),
      3,
    ),
  );
}

export const join = (...shapes: (Shape | Shape[])[]): Shape => mergeGeometries(shapes.flat());

export const block = (colour: string, size: Vec3, at?: Vec3): Shape => part(new BoxGeometry(...size), colour, at);

export const post = (colour: string, [foot, top, height]: Vec3, at?: Vec3, sides = 6): Shape =>
  part(new CylinderGeometry(top, foot, height, sides), colour, at);

export const lump = (colour: string, radii: Vec3, at?: Vec3): Shape =>
  part(
    new IcosahedronGeometry()
      .rotateY(radii[0] * 9)
      .rotateX(radii[1] * 9)
      .scale(...radii),
    colour,
    at,
  );

/** A box with rough faces. */
export function crag(colour: string, size: Vec3, at: Vec3): Shape {
  const geometry = new BoxGeometry(...size, ...size.map((metres) => Math.ceil(metres / 1.7))).translate(...at);
  const { position } = geometry.attributes;
  for (let index = 0; index < position.count; index++) {
    const [x, y, z] = [position.getX(index), position.getY(index), position.getZ(index)];
    const nudge = (seed: number): number => 0.5 * grain(x + seed, y, z) - 0.25;
    position.setXYZ(index, x + nudge(0), y + nudge(1), z + nudge(2));
  }
  return part(geometry, colour);
}
