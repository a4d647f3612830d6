import { choose, quote } from '../base/error.ts';
import { checkFields, checkName, checkNumber, type Fields } from '../base/value.ts';
import { checkContainers, checkRuntimePortals, type FarSides } from './check-containers.ts';
import { checkCall, checkKind, checkNamed, checkSchema } from './check-kinds.ts';
import { checkLands } from './check-land.ts';
import { checkBodyFits, checkGeometry } from './check-physics.ts';
import { mistake } from './mistake.ts';
import type { WorldModel } from './model.ts';
import type { PhysicsModel, PieceModel } from './physics-spec.ts';
import type { Tiers } from './relevance.ts';
import type { InterestSettings } from './spec.ts';

const worldFields = [
  'tickRate',
  'entities',
  'pawn',
  'claims',
  'containers',
  'endless',
  'scopes',
  'templates',
  'runtimePortals',
  'events',
  'tasks',
  'interest',
  'ghostMargin',
  'reconnectSeconds',
  'unloadSeconds',
  'split',
  'geometry',
  'gravity',
  'rewindSeconds',
];
const tierFields = ['nearRadius', 'farRadius', 'midDivisor', 'farDivisor'];

function checkTiers(spec: Fields, where: string): Tiers {
  const divisor = (name: string): number => checkNumber(spec[name], `${where}.${name}`, 0, 255, true);
  const nearRadius = checkNumber(spec.nearRadius, `${where}.nearRadius`, 0, Infinity);
  return {
    nearRadius,
    farRadius: checkNumber(spec.farRadius, `${where}.farRadius`, nearRadius, Infinity),
    nearDivisor: divisor('nearDivisor'),
    midDivisor: divisor('midDivisor'),
    farDivisor: divisor('farDivisor'),
  };
}

function checkInterest(value: unknown, tickRate: number): InterestSettings {
  const spec = checkFields(value, 'interest', [...tierFields, 'tiers', 'viewRadius', 'exitMargin', 'bytesPerSecond']);
  const divisorFor = (hertz: number): number => Math.max(1, Math.round(tickRate / hertz));
  const { nearRadius = 30, midDivisor = divisorFor(15), farDivisor = divisorFor(5) } = spec;
  const { farRadius = Math.max(80, Number(nearRadius)) } = spec;
  const { nearDivisor: _, ...bands } = checkTiers(
    { nearRadius, farRadius, nearDivisor: 1, midDivisor, farDivisor },
    'interest',
  );
  const own = Object.entries(checkFields(spec.tiers ?? {}, 'interest.tiers', ['High', 'Low', 'Background']));
  return {
    ...bands,
    tiers: Object.fromEntries(
      own.map(([priority, tiers]) => {
        const where = `interest.tiers.${priority}`;
        return [priority, checkTiers(checkFields(tiers, where, [...tierFields, 'nearDivisor']), where)];
      }),
    ),
    viewRadius: checkNumber(spec.viewRadius ?? 120, 'interest.viewRadius', 1, 1e6),
    exitMargin: checkNumber(spec.exitMargin ?? 16, 'interest.exitMargin', 0, 1e6),
    bytesPerSecond: checkNumber(spec.bytesPerSecond ?? 256 * 1024, 'interest.bytesPerSecond', 1024, 1e9),
  };
}

function checkSplit(value: unknown): WorldModel['split'] {
  if (typeof value === 'boolean') return () => value;
  if (typeof value === 'function') return value as WorldModel['split'];
  return mistake(`split must be true, false or a function of a container, but it is ${quote(value)}.`);
}

function checkSpace(spec: Fields): Pick<WorldModel, 'containers' | 'templates'> {
  const templates = checkFields(spec.templates ?? {}, 'templates');
  const scopes = checkFields(spec.scopes ?? {}, 'scopes');
  const farSides: FarSides = { templates: Object.keys(templates), scopes: Object.keys(scopes) };
  const groupOf = (value: unknown, where: string): Fields =>
    checkFields(value, where, ['containers', 'endless', 'geometry']);

  const containers = checkContainers(spec, 'containers', '', farSides);
  for (const key of farSides.scopes) {
    const where = `scopes[${quote(checkName(key, 'A key of scopes'))}]`;
    if (farSides.templates.some((template) => key.startsWith(`${template}/`))) {
      mistake(`${where} could also be the key of an instance. Rename it.`);
    }
    checkContainers(groupOf(scopes[key], where), `${where}.containers`, key, farSides, containers);
  }
  return {
    containers,
    templates: checkNamed(templates, 'templates', (template, where) => {
      const parts = checkContainers(groupOf(template, where), `${where}.containers`, '', farSides);
      // An instance's container is named by the hash of `<template>/<party>/<id>`, which must have one reading.
      const slashed = [...parts.keys()].find((id) => id.includes('/'));
      if (slashed !== undefined) mistake(`${where} has the container ${quote(slashed)}. Leave "/" out of its id.`);
      return parts;
    }),
  };
}

function checkPhysics(spec: Fields, kinds: WorldModel['kinds']): PhysicsModel | undefined {
  const hasBodies = [...kinds.values()].some(({ body }) => body);
  const groups = (field: string, suffix: string): [string, PieceModel[]][] =>
    Object.entries((spec[field] ?? {}) as Record<string, Fields>).map(([key, { geometry }]) => [
      key + suffix,
      checkGeometry(geometry, `${field}.${key}.geometry`),
    ]);
  const geometry = new Map([
    ['', checkGeometry(spec.geometry, 'geometry')],
    ...groups('scopes', ''),
    ...groups('templates', '/'),
  ]);
  if (!hasBodies && [...geometry.values()].some((pieces) => pieces.length > 0)) {
    mistake('The world has geometry, but no kind has a body for it to stop. Give one a body, such as { radius: 0.5 }.');
  }
  const gravity = checkNumber(spec.gravity ?? 9.81, 'gravity', 0, 1000);
  const rewindSeconds = checkNumber(spec.rewindSeconds ?? 0.5, 'rewindSeconds', 0, 2);
  return hasBodies ? { geometry, gravity, rewindSeconds } : undefined;
}

export function checkWorld(value: unknown): WorldModel {
  const spec = checkFields(value, 'The world', worldFields);
  const tickRate = checkNumber(spec.tickRate ?? 30, 'tickRate', 10, 120, true);
  const kinds = checkNamed(spec.entities, 'entities', checkKind);
  const pawn = spec.pawn === undefined ? undefined : choose(kinds, spec.pawn, 'one of the entities, as pawn must be');
  if (pawn?.keyed) mistake(`pawn is ${quote(pawn.name)}, which is keyed and so has no position. Remove keyed.`);
  if (pawn?.body?.type === 'static') mistake(`pawn is ${quote(pawn.name)}, whose body is static. Make it a character.`);
  for (const kind of kinds.values()) {
    if (kind !== pawn && kind.interior && kind.move && kind.commands.size === 0) {
      if (kind.input !== pawn?.input)
        mistake(
          `entities.${kind.name} is moved by its driver's input, so its input must be the same schema as the pawn's.`,
        );
      if (kind.body?.type === 'static') mistake(`entities.${kind.name} has move, so its body cannot be static.`);
    } else if (kind !== pawn && (kind.input || kind.commands.size > 0)) {
      mistake(`entities.${kind.name} has input or commands, which only come from a player. Set pawn: '${kind.name}'.`);
    }
  }
  const space = checkSpace(spec);
  const containers = [space.containers, ...space.templates.values()].flatMap((byId) => [...byId.values()]);
  for (const { name, body } of kinds.values()) if (body) checkBodyFits(body, `entities.${name}.body`, containers);
  const interest = checkInterest(spec.interest ?? {}, tickRate);
  return {
    tickRate,
    kinds,
    hasKeyedKinds: [...kinds.values()].some((kind) => kind.keyed),
    pawn,
    claims: spec.claims === undefined ? undefined : checkSchema(spec.claims, 'claims'),
    ...space,
    lands: checkLands(spec, { ...space, kinds, interest }),
    runtimePortals: checkRuntimePortals(spec.runtimePortals),
    physics: checkPhysics(spec, kinds),
    events: checkNamed(spec.events, 'events', checkSchema),
    tasks: checkNamed(spec.tasks, 'tasks', checkCall),
    interest,
    ghostMargin: checkNumber(spec.ghostMargin ?? 4, 'ghostMargin', 1, 1e4),
    reconnectSeconds: checkNumber(spec.reconnectSeconds ?? 30, 'reconnectSeconds', 1, 86_400),
    unloadSeconds: checkNumber(spec.unloadSeconds ?? 30, 'unloadSeconds', 1, Infinity),
    split: checkSplit(spec.split ?? true),
  };
}
