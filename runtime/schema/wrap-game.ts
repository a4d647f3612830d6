import type { BehaviourModel, GameModel, Handler, KindModel, PortalHooks } from './model.ts';

type Wrap = (handler: Handler, label: string) => Handler;

/** A copy of a record or a map of handlers, or of a model that holds such, with `wrap` around each function in it. */
function wrapIn<T>(value: T, label: string, wrap: Wrap): T {
  if (typeof value === 'function') return wrap(value as Handler, label) as T;
  if (typeof value !== 'object' || value === null) return value;
  const isMap = value instanceof Map;
  const entries = (isMap ? [...(value as Map<string, unknown>)] : Object.entries(value)).map(
    ([name, part]: [string, unknown]) =>
      [name, wrapIn(part, part instanceof Map ? label : label ? `${label}.${name}` : name, wrap)] as const,
  );
  return (isMap ? new Map(entries) : Object.fromEntries(entries)) as T;
}

/** The same game with `wrap` around every function that its author wrote, each labelled as in `player.dig`. */
export function wrapGame({ world, behaviours, portals, tasks, ...hooks }: GameModel, wrap: Wrap): GameModel {
  const kinds = [...world.kinds.values()].map(
    (kind): KindModel => ({ ...kind, move: wrapIn(kind.move, `${kind.name}.move`, wrap) }),
  );
  return {
    ...wrapIn(hooks, '', wrap),
    world: {
      ...world,
      kinds: new Map(kinds.map((kind) => [kind.name, kind])),
      pawn: world.pawn && kinds[world.pawn.index],
    },
    behaviours: behaviours.map((behaviour, index): BehaviourModel => wrapIn(behaviour, kinds[index].name, wrap)),
    portals: wrapIn<ReadonlyMap<string, PortalHooks>>(portals, 'portals', wrap),
    tasks: wrapIn(tasks, 'tasks', wrap),
  };
}
