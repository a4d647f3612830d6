import { add, distance, scale, subtract, type Vec3, zero } from '../../runtime/math/vector.ts';
import type { Dice } from './dice.ts';
import { type Layout, vector } from './layout.ts';

const stillKinds = ['sheep', 'post', 'wall'] as const;
const hooks = ['tick', 'message', 'timer', 'ask', 'spawned', 'touched', 'login', 'command', 'logout'] as const;

export interface Thing {
  readonly tag: string;
  readonly kind: (typeof stillKinds)[number] | 'drone';
  readonly at: Vec3;
  /** It is spawned by the container at this point, whether or not it belongs there. */
  readonly home: Vec3;
  /** Where it goes from `at`. A drone goes to and fro, and any other kind stays there. */
  readonly path?: { readonly to: Vec3; readonly ticks: number };
  /** How it takes that path, if not by itself: pinned, by teleport, or in a carrier whose middle is this far off. */
  readonly by?: 'pin' | 'teleport' | Vec3;
}

export type Query =
  | { readonly type: 'near' | 'overlap'; readonly kind: Thing['kind']; readonly radius: number }
  | { readonly type: 'see'; readonly tag: string }
  | {
      readonly type: 'raycast' | 'sweep' | 'clearance';
      readonly kinds: readonly Thing['kind'][];
      readonly from?: Vec3;
      readonly direction: Vec3;
      readonly range: number;
      readonly radius: number;
    };

export interface Look {
  readonly name: string;
  readonly hook: (typeof hooks)[number];
  readonly at: Vec3;
  /** For one that moves as it looks. */
  readonly velocity?: Vec3;
  readonly queries: readonly Query[];
}

/** The world goes quiet, then changes, and is then looked at while the drones fly. */
export interface Round {
  readonly spawns: readonly Thing[];
  readonly despawns: readonly string[];
  readonly teleports: readonly { readonly tag: string; readonly to: Vec3 }[];
  readonly drones: readonly Thing[];
  readonly looks: readonly Look[];
}

export interface Scene {
  readonly things: readonly Thing[];
  readonly geometry: readonly { readonly box: Vec3; readonly position: Vec3 }[];
  readonly rounds: readonly Round[];
}

/** Changes a query into one whose answer can be judged wherever its looker has got to. */
function anchored(query: Query): Query {
  if ('direction' in query) return { ...query, from: query.from ?? zero };
  return query.type === 'see' ? query : { ...query, kind: 'drone' };
}

/** The layout only says where the seams are, so that things can be put on them. */
export function drawScene(dice: Dice, half: Vec3, { containers }: Layout): Scene {
  let named = 0;
  const spots: Vec3[] = [];
  const walls: Vec3[] = [];
  const taken: Vec3[] = [];
  const offset = (metres: number): Vec3 => vector((axis) => dice.between(-metres, metres) / (axis === 1 ? 4 : 1));

  function point(): Vec3 {
    const { center, size } = dice.pick(containers);
    const onSeam = vector((axis) => center[axis] + (size[axis] / 2) * dice.pick([-1, 1, dice.between(-1, 1)]));
    const anywhere = vector((axis) => dice.between(-half[axis], half[axis]));
    const beside = add(dice.pick([onSeam, ...spots]), offset(dice.pick([1, 5, 20])));
    const picked = dice.pick([onSeam, onSeam, anywhere, beside]);
    // Only ids could put two things in one place in order, and ids differ between layouts.
    return taken.some((other) => distance(other, picked) < 0.01) ? point() : (taken[taken.length] = picked);
  }

  function thing(kind: Thing['kind']): Thing {
    const [tag, at] = [`${kind}${named++}`, point()];
    spots.push(at);
    if (kind === 'wall') walls.push(at);
    return { tag, kind, at, home: dice.chance(0.2) ? point() : at };
  }

  function still(): Thing {
    const plain = thing(dice.pick(stillKinds));
    if (dice.chance(0.15)) return { ...plain, by: offset(60) };
    if (dice.chance(0.8)) return plain;
    const from = point();
    return { ...plain, at: from, home: from, by: 'pin', path: { to: plain.at, ticks: 5 } };
  }

  function drone(): Thing {
    const plain = thing('drone');
    const by = dice.pick([undefined, undefined, 'pin', 'teleport', offset(30)] as const);
    const stride = offset(dice.pick([1, 5, 30, 60]));
    const at = subtract(plain.at, scale(stride, 0.5));
    return { ...plain, at, home: at, by, path: { to: add(at, stride), ticks: dice.int(8, 20) } };
  }

  function query(at: Vec3, tags: readonly string[], drones: readonly Thing[]): Query {
    const type = dice.pick(['near', 'near', 'overlap', 'see', 'raycast', 'sweep', 'clearance'] as const);
    const radius = dice.pick([1, 3, 10, 30, 100, 500, dice.between(1, 2 * half[0] > 500 ? 500 : 2 * half[0])]);
    const flying = drones.length > 0 && dice.chance(0.6) ? dice.pick(drones) : undefined;
    if (type === 'see') return { type, tag: flying?.tag ?? dice.pick(tags) };
    if (type === 'near') return { type, kind: flying?.kind ?? dice.pick(stillKinds), radius };
    if (type === 'overlap') return { type, kind: flying?.kind ?? dice.pick(['post', 'wall']), radius };
    if (flying && type === 'raycast') {
      const direction = subtract(flying.path!.to, flying.at);
      const [from, range] = [subtract(flying.at, direction), 3 * distance(flying.at, flying.path!.to)];
      return { type, kinds: ['drone'], from, direction, range: Math.min(500, range), radius: 0 };
    }
    if (type !== 'clearance' && walls.length > 0 && dice.chance(0.4)) {
      // At the end of a wall, which is far from its middle.
      const from = add(dice.pick(walls), [dice.pick([-33, 33]), 0, 3]);
      return { type, kinds: ['wall'], from, direction: [0, 0, -1], range: 5, radius: 0.3 };
    }
    const from = dice.chance(0.3) ? point() : undefined;
    const direction = subtract(add(dice.pick(spots), offset(0.5)), from ?? at);
    const kinds = dice.pick([['post'], ['wall'], ['post', 'wall']] as const);
    return { type, kinds, from, direction, range: dice.pick([radius, 500]), radius: dice.pick([0.3, 2, 15]) };
  }

  const things = dice.some(8, 20, still);
  const tags = things.map(({ tag }) => tag);
  const free = things.filter(({ by }) => !by).map(({ tag }) => tag);
  const take = (): string[] => free.splice(dice.int(0, free.length - 1), 1);
  const rounds = dice.some(2, 3, (): Round => {
    const spawns = dice.some(0, 2, () => thing(dice.pick(stillKinds)));
    const despawns = dice.some(0, 2, take).flat();
    const teleports = dice.some(0, 2, take).flatMap((one) => one.map((tag) => ({ tag, to: point() })));
    const drones = dice.some(0, 6, drone);
    tags.push(...spawns.map(({ tag }) => tag));
    const looks = dice.some(1, 3, (): Look => {
      const [hook, at] = [dice.chance(0.3) ? 'tick' : dice.pick(hooks), point()];
      const look = { name: `${hook}${named++}`, hook, at, queries: dice.some(2, 6, () => query(at, tags, drones)) };
      if (hook !== 'tick' || dice.chance(0.5)) return look;
      return { ...look, velocity: offset(dice.pick([3, 20])), queries: look.queries.map(anchored) };
    });
    return { spawns, despawns, teleports, drones, looks };
  });
  return { things, geometry: dice.some(0, 2, () => ({ box: [4, 4, 4], position: point() })), rounds };
}
