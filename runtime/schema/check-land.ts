import { quote } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { checkFields, checkName, checkNumber, type Fields } from '../base/value.ts';
import { checkSize } from '../math/check.ts';
import { type LandModel, parseCellId } from './land.ts';
import { containerKind } from './location.ts';
import { mistake } from './mistake.ts';
import type { WorldModel } from './model.ts';

type Known = Pick<WorldModel, 'containers' | 'templates' | 'kinds' | 'interest'>;

/** Leaves room for a cell's numbers within `limits.nameLength`. */
const maxIdLength = 128;

function checkLand(value: unknown, where: string, { kinds, interest }: Known): LandModel {
  const spec = checkFields(value, where, ['id', 'size', 'geometry', 'activeRadius']);
  const id = checkName(spec.id, `${where}.id`);
  if (containerKind(id) !== 'Static' || /[-]$|\//.test(id) || id.length > maxIdLength) {
    mistake(
      `${where}.id is ${quote(id)}. Use up to ${maxIdLength} characters, with no "#" or "/", no "-" at the end, and not "rt_<number>".`,
    );
  }
  const [width, height, depth] = checkSize(spec.size, `${where}.size`);
  checkNumber(width, `${where}.size[0]`, limits.minCellMetres, limits.maxCellMetres);
  checkNumber(depth, `${where}.size[2]`, limits.minCellMetres, limits.maxCellMetres);
  const { geometry } = spec;
  if (geometry !== undefined && typeof geometry !== 'function')
    mistake(`${where}.geometry must be a function, which is given a cell and gives its pieces: (cell) => [ … ].`);
  if (geometry && ![...kinds.values()].some(({ body }) => body))
    mistake(`${where} has geometry, but no kind has a body for it to stop. Give one a body, such as { radius: 0.5 }.`);
  const seen = Math.max(interest.viewRadius, ...[...kinds.values()].map(({ viewRadius = 0 }) => viewRadius));
  const activeRadius = checkNumber(spec.activeRadius ?? seen + interest.exitMargin, `${where}.activeRadius`, 0, 2e6);
  const radius = Math.max(activeRadius, seen);
  if (radius > limits.cellsInRadius * Math.min(width, depth)) {
    mistake(
      `${where} has cells of ${width} by ${depth} m, and players see or run land for ${radius} m, which is over ${limits.cellsInRadius} cells. Use larger cells, or a smaller activeRadius and viewRadius.`,
    );
  }
  return { id, size: Object.freeze([width, height, depth]), geometry: geometry as LandModel['geometry'], activeRadius };
}

/** The endless land of the public world, of each scope and of each template. */
export function checkLands(spec: Fields, known: Known): Map<string, LandModel> {
  const lands = new Map<string, LandModel>();
  const ids = new Set<string>();
  const add = (key: string, value: unknown, where: string, parts?: Known['containers']): void => {
    if (value === undefined) return;
    const land = checkLand(value, where, known);
    if (!parts && ids.has(land.id)) mistake(`${where} repeats the id ${quote(land.id)}. Give each land its own.`);
    if (!parts) ids.add(land.id);
    const taken = [...(parts ?? known.containers).keys()].find((id) => parseCellId(id)?.prefix === land.id);
    if (taken !== undefined) mistake(`The container ${quote(taken)} has the id of a cell of ${where}. Rename one.`);
    lands.set(key, land);
  };
  const groups = (field: string): [string, Fields][] => Object.entries((spec[field] ?? {}) as Record<string, Fields>);
  add('', spec.endless, 'endless');
  for (const [key, { endless }] of groups('scopes')) add(key, endless, `scopes[${quote(key)}].endless`);
  for (const [name, { endless }] of groups('templates'))
    add(`${name}/`, endless, `templates.${name}.endless`, known.templates.get(name));
  return lands;
}
