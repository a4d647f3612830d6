import { choose, quote } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { checkFields, checkFlag, checkList, checkName, checkNumber, type Fields } from '../base/value.ts';
import { checkRotation, checkSize, checkVector } from '../math/check.ts';
import { identity, scale, zero } from '../math/vector.ts';
import type { ContainerInfo } from './location.ts';
import { mistake } from './mistake.ts';
import {
  type BodyModel,
  bodyTypes,
  type InteriorSpec,
  type PieceModel,
  reachOf,
  type Solid,
  wholeMetres,
} from './physics-spec.ts';

export const shapeFields = ['box', 'radius', 'height'];
const bodyFields = [...shapeFields, 'shape', 'maxSize', 'type', 'mass', 'friction', 'restitution', 'pushable', 'fast'];
/** A round piece is taken whole, and f32 resolves a millimetre at this distance. */
const roundMetres = 16_000;
const typeByName = new Map(bodyTypes.map((type) => [type, type]));

export function checkSolid(spec: Fields, where: string): Solid {
  const isBox = spec.box !== undefined;
  if (isBox ? spec.radius !== undefined || spec.height !== undefined : spec.radius === undefined) {
    mistake(`${where} needs one shape: { box: [x, y, z] }, { radius } or, for a capsule, { radius, height }.`);
  }
  if (isBox) return { half: scale(checkSize(spec.box, `${where}.box`), 0.5), radius: 0 };
  const radius = checkNumber(spec.radius, `${where}.radius`, 0.001, 1e6);
  const height = checkNumber(spec.height ?? 2 * radius, `${where}.height`, 2 * radius, 2e6);
  return { half: [0, height / 2 - radius, 0], radius };
}

function checkShape(spec: Fields, where: string): Pick<BodyModel, 'solid' | 'shape'> {
  const { shape, maxSize } = spec;
  if (shape === undefined && maxSize === undefined) return { solid: checkSolid(spec, where) };
  if (spec.type !== 'static' || typeof shape !== 'function' || shapeFields.some((name) => spec[name] !== undefined))
    mistake(
      `${where} can be sized by state only as { type: 'static', shape: (state) => ({ box }) }, with no other shape.`,
    );
  const radius = checkNumber(maxSize ?? 32, `${where}.maxSize`, 0.01, 2 * wholeMetres) / 2;
  return { solid: { half: zero, radius }, shape: shape as BodyModel['shape'] };
}

export function checkBody(value: unknown, where: string, hasMove: boolean): BodyModel {
  const spec = checkFields(value, where, bodyFields);
  return {
    ...checkShape(spec, where),
    type: choose(typeByName, spec.type ?? (hasMove ? 'character' : 'dynamic'), `a type of body, in ${where}.type`),
    mass: checkNumber(spec.mass ?? 10, `${where}.mass`, 0.001, 1e9),
    friction: checkNumber(spec.friction ?? 0.6, `${where}.friction`, 0, 100),
    restitution: checkNumber(spec.restitution ?? 0, `${where}.restitution`, 0, 1),
    pushable: checkFlag(spec.pushable, `${where}.pushable`, true),
    fast: checkFlag(spec.fast, `${where}.fast`),
  };
}

/** All that a body touches shares one f32 world with it, so a vast body must not have room to touch distant ones. */
export function checkBodyFits({ solid }: BodyModel, where: string, containers: readonly ContainerInfo[]): void {
  const vast = reachOf(solid) > wholeMetres && containers.find(({ size }) => Math.max(...size) > 2 * wholeMetres);
  if (!vast) return;
  mistake(
    `${where} reaches more than ${wholeMetres} m from its middle, and the container ${quote(vast.id)} is over ${2 * wholeMetres} m across, so bodies that touch it could not be moved exactly. Make either smaller, or use geometry.`,
  );
}

export function checkInterior(value: unknown, where: string): Required<InteriorSpec> {
  const { size, center = zero } = checkFields(value, where, ['size', 'center']);
  return { size: checkSize(size, `${where}.size`), center: checkVector(center, `${where}.center`) };
}

function checkNumbers(value: unknown, where: string, most = 1e6): number[] {
  const plain = ArrayBuffer.isView(value) ? Array.from(value as Float32Array) : value;
  const list = checkList(plain, where, limits.geometryNumbers);
  const bad = list.findIndex((item) => typeof item !== 'number' || !(Math.abs(item) <= most));
  if (bad >= 0) checkNumber(list[bad], `${where}[${bad}]`, -most, most);
  return list as number[];
}

const largest = (numbers: readonly number[]): number =>
  numbers.reduce((most, item) => Math.max(most, Math.abs(item)), 0);

function checkMesh(value: unknown, where: string): Pick<PieceModel, 'form' | 'reach'> {
  const mesh = checkFields(value, where, ['vertices', 'indices']);
  const vertices = checkNumbers(mesh.vertices, `${where}.vertices`, limits.coordinateMetres);
  const indices = checkNumbers(mesh.indices, `${where}.indices`);
  if (vertices.length % 3 !== 0 || indices.length % 3 !== 0 || indices.length === 0) {
    mistake(
      `${where} needs three numbers for each vertex, three indices for each triangle, and at least one triangle.`,
    );
  }
  const bad = indices.findIndex((index) => !Number.isInteger(index) || index < 0 || index >= vertices.length / 3);
  if (bad >= 0) checkNumber(indices[bad], `${where}.indices[${bad}]`, 0, vertices.length / 3 - 1, true);
  const reach = Math.sqrt(3) * largest(vertices);
  const Numbers = reach > wholeMetres ? Float64Array : Float32Array;
  return { form: { vertices: new Numbers(vertices), indices: Uint32Array.from(indices) }, reach };
}

function checkHeights(spec: Fields, where: string): Pick<PieceModel, 'form' | 'reach'> {
  const grid = checkList(spec.heights, `${where}.heights`, 4096).map((row, index) =>
    checkNumbers(row, `${where}.heights[${index}]`),
  );
  const [rows, columns] = [grid.length, grid[0]?.length ?? 0];
  if (rows < 2 || columns < 2 || grid.some((row) => row.length !== columns)) {
    mistake(`${where}.heights needs at least two rows, all of one length, which is at least two.`);
  }
  const extents = checkList(spec.size, `${where}.size`, 2);
  const [width, depth] = [0, 1].map((axis) => checkNumber(extents[axis], `${where}.size[${axis}]`, 0.001, 1e6));
  const heights = new Float32Array(rows * columns);
  grid.forEach((row, z) => row.forEach((height, x) => (heights[x * rows + z] = height)));
  const reach = Math.hypot(width / 2, depth / 2, largest(grid.map(largest)));
  return { form: { heights, rows, columns, size: [width, depth] }, reach };
}

export function checkPiece(item: unknown, at: string): PieceModel {
  const given = checkFields(item, at);
  const own = 'mesh' in given ? ['mesh'] : 'heights' in given ? ['heights', 'size'] : shapeFields;
  const spec = checkFields(item, at, [...own, 'id', 'position', 'rotation', 'friction']);
  const solid = own === shapeFields ? checkSolid(spec, at) : undefined;
  const shape = solid && { form: { solid }, reach: reachOf(solid) };
  if (solid && solid.radius > 0 && reachOf(solid) > roundMetres) {
    mistake(
      `${at} reaches more than ${roundMetres} m from its middle, and bodies cannot rest steadily on a sphere or a capsule so large. Use a mesh or a height field.`,
    );
  }
  return {
    ...(shape ?? ('mesh' in spec ? checkMesh(spec.mesh, `${at}.mesh`) : checkHeights(spec, at))),
    id: checkName(spec.id ?? at, `${at}.id`),
    position: checkVector(spec.position ?? zero, `${at}.position`),
    rotation: checkRotation(spec.rotation ?? identity, `${at}.rotation`),
    friction: checkNumber(spec.friction ?? 0.6, `${at}.friction`, 0, 100),
  };
}

export const checkGeometry = (value: unknown, where: string): PieceModel[] =>
  checkList(value ?? [], where, limits.geometryPieces).map((item, index) => checkPiece(item, `${where}[${index}]`));
