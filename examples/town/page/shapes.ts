// Coloured parts that merge into one geometry, so that a whole street is one draw call.
import type { Vec3 } from 'seamline';
import {
  BoxGeometry,
  BufferAttribute,
  type BufferGeometry,
  Color,
  ConeGeometry,
  CylinderGeometry,
  IcosahedronGeometry,
  PlaneGeometry,
} from 'three';
import { mergeGeometries } from 'three/addons/utils/BufferGeometryUtils.js';

export type Shape = BufferGeometry;

export function paint(geometry: Shape, colour: string, at: Vec3): Shape {
  const shape = geometry.index ? geometry.toNonIndexed() : geometry;
  const rgb = new Color(colour).toArray();
  const colours = Float32Array.from({ length: shape.attributes.position.count * 3 }, (_, index) => rgb[index % 3]);
  return shape.setAttribute('color', new BufferAttribute(colours, 3)).translate(...at);
}

export const merge = (shapes: Shape[]): Shape => mergeGeometries(shapes);

// `at` is the middle of a shape's base.

export const box = (colour: string, size: Vec3, at: Vec3): Shape =>
  paint(new BoxGeometry(...size).translate(0, size[1] / 2, 0), colour, at);

export const column = (colour: string, [bottom, top]: [number, number], height: number, at: Vec3): Shape =>
  paint(new CylinderGeometry(top, bottom, height, 7).translate(0, height / 2, 0), colour, at);

export const ball = (colour: string, radius: number, at: Vec3): Shape =>
  paint(new IcosahedronGeometry(radius).translate(0, radius, 0), colour, at);

export const roof = (colour: string, size: Vec3, at: Vec3): Shape =>
  paint(
    new ConeGeometry(Math.SQRT1_2, 1, 4)
      .rotateY(Math.PI / 4)
      .translate(0, 0.5, 0)
      .scale(...size),
    colour,
    at,
  );

export const tile = (colour: string, width: number, depth: number, at: Vec3): Shape =>
  paint(new PlaneGeometry(width, depth).rotateX(-Math.PI / 2), colour, at);

/** It is seen only from the side that it faces, so it never hides the player from a camera behind it. */
export const wall = (colour: string, width: number, height: number, heading: number, at: Vec3): Shape =>
  paint(new PlaneGeometry(width, height).translate(0, height / 2, 0).rotateY(heading), colour, at);
