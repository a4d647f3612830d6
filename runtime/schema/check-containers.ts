import { choices, quote } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { checkFields, checkFlag, checkList, checkName, checkNumber, type Fields } from '../base/value.ts';
import { checkRotation, checkSize, checkVector } from '../math/check.ts';
import { identity } from '../math/vector.ts';
import { authoredLands } from './land.ts';
import { containerKind } from './location.ts';
import { mistake } from './mistake.ts';
import type { ContainerModel, PortalModel, WorldModel } from './model.ts';
import { closeTimeoutSeconds } from './portal-constants.ts';
import type { FixedFarSide } from './spec.ts';

const portalFields = [
  'id',
  'position',
  'rotation',
  'aperture',
  'far',
  'turnWithFace',
  'bandMargin',
  'windowMargin',
  'windowDepth',
  'closeHoldSeconds',
  'observeAnyone',
  'observationOnly',
  'maxProxiesPerPortal',
];
const defaultAperture = { halfWidth: 1, halfHeight: 2 };

/** The names that a portal's far side may use. */
export interface FarSides {
  readonly templates: readonly string[];
  readonly scopes: readonly string[];
}

export function farSidesOf(world: WorldModel): FarSides {
  const { containers, templates } = world;
  const landed = authoredLands(world).map(([scopeKey]) => scopeKey);
  const scopes = new Set([...[...containers.values()].map(({ scopeKey }) => scopeKey), ...landed]);
  return { templates: [...templates.keys()], scopes: [...scopes].filter(Boolean) };
}

export function checkRuntimePortals(value: unknown): Set<string> {
  const names = checkList(value ?? [], 'runtimePortals', 1024).map((name, index) =>
    checkName(name, `runtimePortals[${index}]`),
  );
  const odd = names.find((name) => name.includes(':'));
  if (odd !== undefined) mistake(`runtimePortals has ${quote(odd)}. Leave ":" out, since that ends the name in an id.`);
  return new Set(names);
}

export function checkFixedFarSide(value: unknown, where: string, farSides: FarSides): Required<FixedFarSide> {
  const { templates, scopes } = farSides;
  const far = checkFields(value, where, ['scope', 'origin', 'rotation']);
  const scope = far.scope === '' ? '' : checkName(far.scope, `${where}.scope`);
  if (scope !== '' && !scopes.includes(scope) && !templates.some((template) => scope.startsWith(`${template}/`))) {
    const instances = templates.map((template) => `${template}/<party>`);
    mistake(`${where}.scope is ${quote(scope)}, which is no scope. ${choices(['', ...scopes, ...instances])}`);
  }
  return {
    scope,
    origin: checkVector(far.origin, `${where}.origin`),
    rotation: checkRotation(far.rotation ?? identity, `${where}.rotation`),
  };
}

export function checkPortal(value: unknown, where: string, farSides: FarSides): PortalModel {
  const spec = checkFields(value, where, portalFields);
  const metres = (name: string, fallback: number): number =>
    checkNumber(spec[name] ?? fallback, `${where}.${name}`, 0, 1000);
  const aperture = checkFields(spec.aperture ?? defaultAperture, `${where}.aperture`, Object.keys(defaultAperture));
  const far = checkFields(spec.far, `${where}.far, which is { template } or { scope, origin },`);
  const template = 'template' in far ? (checkFields(far, `${where}.far`, ['template']).template as string) : undefined;
  if ('template' in far && !farSides.templates.includes(template!)) {
    mistake(`${where}.far.template is ${quote(template)}, which is not in templates. ${choices(farSides.templates)}`);
  }
  const holdSeconds = checkNumber(spec.closeHoldSeconds ?? 0, `${where}.closeHoldSeconds`, 0, Infinity);
  return {
    id: checkName(spec.id, `${where}.id`),
    position: checkVector(spec.position, `${where}.position`),
    rotation: checkRotation(spec.rotation ?? identity, `${where}.rotation`),
    aperture: {
      halfWidth: checkNumber(aperture.halfWidth, `${where}.aperture.halfWidth`, 0.001, 1000),
      halfHeight: checkNumber(aperture.halfHeight, `${where}.aperture.halfHeight`, 0.001, 1000),
    },
    template,
    fixed: template === undefined ? checkFixedFarSide(far, `${where}.far`, farSides) : undefined,
    turnWithFace: checkFlag(spec.turnWithFace, `${where}.turnWithFace`, true),
    bandMargin: metres('bandMargin', 0.5),
    windowMargin: metres('windowMargin', 8),
    windowDepth: metres('windowDepth', 48),
    closeHoldSeconds: Math.min(holdSeconds, closeTimeoutSeconds - 0.1),
    maxProxiesPerPortal: checkNumber(spec.maxProxiesPerPortal ?? 64, `${where}.maxProxiesPerPortal`, 0, 4096, true),
    observeAnyone: checkFlag(spec.observeAnyone, `${where}.observeAnyone`),
    observationOnly: checkFlag(spec.observationOnly, `${where}.observationOnly`),
  };
}

function checkContainer(value: unknown, index: string, scopeKey: string, farSides: FarSides): ContainerModel {
  const spec = checkFields(value, index, ['id', 'center', 'size', 'portals']);
  const id = checkName(spec.id, `${index}.id`);
  if (containerKind(id) !== 'Static') {
    mistake(`${index}.id is ${quote(id)}, but "#" and "rt_<number>" mark containers made at run time. Rename it.`);
  }
  const where = `${index} (${quote(id)})`;
  const portals = checkList(spec.portals ?? [], `${where}.portals`, 1024).map((portal, number) =>
    checkPortal(portal, `${where}.portals[${number}]`, farSides),
  );
  const isFirst = (portal: PortalModel): boolean => portals.find((other) => other.id === portal.id) === portal;
  return {
    id,
    scopeKey,
    center: checkVector(spec.center, `${where}.center`),
    size: checkSize(spec.size, `${where}.size`),
    portals: portals.filter(isFirst),
    ignoredPortals: portals.filter((portal) => !isFirst(portal)).map((portal) => portal.id),
  };
}

/** Checks one scope's or template's containers, and adds them to `into`, within which ids must differ. */
export function checkContainers(
  { containers, endless }: Fields,
  where: string,
  scopeKey: string,
  farSides: FarSides,
  into = new Map<string, ContainerModel>(),
): Map<string, ContainerModel> {
  const list = checkList(containers ?? [], where, limits.containers);
  if (list.length === 0 && endless === undefined)
    mistake(`${where} is empty. Add a container, such as { id, center, size }, or use grid(). Or add endless land.`);
  const boxes = new Map<string, string>();
  list.forEach((item, index) => {
    const at = `${where}[${index}]`;
    if (Array.isArray(item)) mistake(`${at} is an array. Spread it: [...grid({ … })].`);
    const container = checkContainer(item, at, scopeKey, farSides);
    if (into.has(container.id)) mistake(`${at} repeats the id ${quote(container.id)}. Give each container its own.`);
    const box = [...container.center, ...container.size].join();
    if (boxes.has(box)) {
      mistake(`${at} (${quote(container.id)}) has the same box as ${quote(boxes.get(box))}. Move or resize one.`);
    }
    boxes.set(box, container.id);
    into.set(container.id, container);
  });
  return into;
}
