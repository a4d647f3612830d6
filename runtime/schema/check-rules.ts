import { choices, quote } from '../base/error.ts';
import { checkFields, type Fields, ownField } from '../base/value.ts';
import { mistake } from './mistake.ts';
import {
  type BehaviourModel,
  type GameModel,
  type Handler,
  hookNames,
  type KindModel,
  portalHookNames,
  type PortalHooks,
  type WorldModel,
} from './model.ts';

function checkFunction(value: unknown, where: string): Handler {
  if (typeof value === 'function') return value as Handler;
  return mistake(`${where} must be a function, but it is ${quote(value)}.`);
}

function checkHandler(value: unknown, where: string): Handler {
  const handler = checkFunction(value, where);
  if (handler.constructor.name === 'AsyncFunction') {
    mistake(
      `${where} is async, but a handler runs within one tick. Move what it awaits into a task, and call self.run.`,
    );
  }
  return handler;
}

function checkHooks(
  spec: Fields,
  names: readonly string[],
  where: string,
  check = checkHandler,
): Record<string, Handler> {
  const given = names.filter((name) => spec[name] !== undefined);
  return Object.fromEntries(given.map((name) => [name, check(spec[name], `${where}${name}`)]));
}

function checkKeys(value: unknown, where: string, declared: readonly string[]): Fields {
  const spec = checkFields(value ?? {}, where);
  const undeclared = Object.keys(spec).find((name) => !declared.includes(name));
  if (undeclared === undefined) return spec;
  return mistake(`${where} has ${quote(undeclared)}, which the world does not declare. ${choices(declared)}`);
}

/** One handler for each declared name, and no others. */
function checkHandlers(
  value: unknown,
  where: string,
  declared: ReadonlyMap<string, unknown>,
  check = checkHandler,
): Map<string, Handler> {
  const names = [...declared.keys()];
  const spec = checkKeys(value, where, names);
  const missing = names.find((name) => !Object.hasOwn(spec, name));
  if (missing) mistake(`${where}.${missing} is declared in the world, but has no handler. Add one.`);
  return new Map(names.map((name) => [name, check(spec[name], `${where}.${name}`)]));
}

function checkBehaviour(value: unknown, kind: KindModel): BehaviourModel {
  const where = `entities.${kind.name}`;
  const spec = checkFields(value ?? {}, where, [...hookNames, 'commands', 'messages', 'migrations']);
  if (spec.touched && kind.body?.type === 'static')
    mistake(`${where} is static, so it has no touched hook. Put that on what touches it, or on a trigger beside it.`);
  const versions = Array.from({ length: kind.version - 1 }, (_, index) => String(index + 2));
  const migrations = checkFields(spec.migrations ?? {}, `${where}.migrations`);
  const stray = Object.keys(migrations).find((version) => !versions.includes(version));
  if (stray) {
    mistake(
      `${where}.migrations has ${stray}, but the kind's version is ${kind.version}. Migration n leads to version n.`,
    );
  }
  return {
    ...checkHooks(spec, hookNames, `${where}.`),
    commands: checkHandlers(spec.commands, `${where}.commands`, kind.commands),
    messages: checkHandlers(spec.messages, `${where}.messages`, kind.messages),
    migrations: checkHooks(migrations, versions, `${where}.migrations.`),
  };
}

function checkPortalHooks(value: unknown, world: WorldModel): Map<string, PortalHooks> {
  const containers = [world.containers, ...world.templates.values()].flatMap((group) => [...group.values()]);
  const ids = new Set(containers.flatMap((container) => container.portals.map((portal) => portal.id)));
  return new Map(
    Object.entries(checkKeys(value, 'portals', [...new Set([...ids, ...world.runtimePortals])])).map(([id, hooks]) => {
      const where = `portals.${id}`;
      return [id, checkHooks(checkFields(hooks, where, portalHookNames), portalHookNames, `${where}.`)];
    }),
  );
}

export function checkRules(value: unknown, world: WorldModel): GameModel {
  const synchronous = ['firstJoin', 'populate'];
  const asynchronous = ['authenticate', 'loadContent'];
  const spec = checkFields(value, 'The rules', ['entities', 'portals', 'tasks', ...synchronous, ...asynchronous]);
  if (world.pawn && !spec.firstJoin) {
    mistake(`The world has a pawn, so firstJoin must say where a new player starts: () => ({ container, position }).`);
  }
  const entities = checkKeys(spec.entities, 'entities', [...world.kinds.keys()]);
  return {
    world,
    behaviours: [...world.kinds.values()].map((kind) => checkBehaviour(ownField(entities, kind.name), kind)),
    portals: checkPortalHooks(spec.portals, world),
    tasks: checkHandlers(spec.tasks, 'tasks', world.tasks, checkFunction),
    ...checkHooks(spec, synchronous, ''),
    ...checkHooks(spec, asynchronous, '', checkFunction),
  };
}
