import type { Vec3 } from '../../runtime/math/vector.ts';
import type { Dice } from './dice.ts';

export interface Layout {
  readonly containers: readonly { readonly id: string; readonly center: Vec3; readonly size: Vec3 }[];
  readonly hosts: number;
  readonly ghostMargin: number;
  /** What each message between hosts takes, and half of what each commit does. */
  readonly latencyMs?: number;
  /** The containers that change hosts, one after another, while an entity is looking on every tick. */
  readonly moved?: readonly string[];
  /** The containers that are loaded again after the world has gone quiet. With none given, nothing ever unloads. */
  readonly reloaded?: readonly string[];
  /** The share of the looks before which a container or a piece is split or merged. It goes on while they look. */
  readonly recuts?: number;
}

export const oneContainer: Layout = {
  containers: [{ id: 'all', center: [0, 0, 0], size: [2000, 2000, 2000] }],
  hosts: 1,
  ghostMargin: 4,
};

export const vector = (part: (axis: number) => number): Vec3 => [part(0), part(1), part(2)];

/** Uneven slices of a line, some of them a metre or two thin. */
function drawSlices(dice: Dice, half: number, maxCuts: number): { middle: number; width: number }[] {
  const cuts = dice.some(0, maxCuts, () => dice.int(-half, half));
  if (cuts.length > 0 && dice.chance(0.3)) cuts.push(cuts[0] + dice.pick([0.7, 1, 2]));
  const edges = [...new Set([-half, ...cuts, half])].sort((a, b) => a - b);
  return edges.slice(1).map((end, index) => ({ middle: (edges[index] + end) / 2, width: end - edges[index] }));
}

/** Cuts up the space within `half` of the origin, with gaps, and with boxes that nest in or straddle others. */
export function drawLayout(dice: Dice, half: Vec3): Layout {
  const maxCuts = dice.pick([1, 3, 3, 3, 7]);
  const [xs, ys, zs] = half.map((metres, axis) => drawSlices(dice, metres, axis === 1 ? 1 : maxCuts));
  const gaps = dice.pick([0, 0, 0.3]);
  const cells = xs
    .flatMap((x) => ys.flatMap((y) => zs.map((z) => [x, y, z])))
    .filter((_, index) => index === 0 || !dice.chance(gaps))
    .map((cell) => ({ center: vector((axis) => cell[axis].middle), size: vector((axis) => cell[axis].width) }));
  const nested = dice.some(0, 2, () => {
    const center = vector((axis) => dice.int(-half[axis], half[axis]));
    const size = vector((axis) => dice.int(2, half[axis]));
    return [{ center, size }, ...dice.some(0, 1, () => ({ center, size: vector((axis) => size[axis] / 2) }))];
  });
  const containers = [...cells, ...nested.flat()].map((box, index) => ({ id: `c${index}`, ...box }));
  const some = containers.filter(() => dice.chance(0.4)).map(({ id }) => id);
  return {
    containers,
    hosts: dice.int(1, 4),
    ghostMargin: dice.pick([1, 1, 4, 25]),
    reloaded: dice.pick([[], [], some, undefined]),
    latencyMs: dice.pick([0, 0, 3, 10]),
    moved: dice.some(0, 3, () => dice.pick(containers).id),
  };
}
