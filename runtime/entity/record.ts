import type { ActorKey } from '../base/actor-key.ts';
import { messageOf, type Outcome, quote, SeamlineError } from '../base/error.ts';
import { checkFields, checkName, type Fields, freeze, noFields, sealStored } from '../base/value.ts';
import { checkRotation, checkVector, checkVelocity } from '../math/check.ts';
import { identity, lengthOf, type Quat, type Vec3, zero } from '../math/vector.ts';
import type { Answers } from '../messaging/answers.ts';
import type { LentState, Lien } from '../messaging/loan.ts';
import type { OutgoingRow } from '../messaging/outgoing.ts';
import { undeliverable } from '../messaging/router.ts';
import { changeFits } from '../schema/change-check.ts';
import { kindOf } from '../schema/entity-id.ts';
import type { GameModel, KindModel } from '../schema/model.ts';
import { migrated, refitMigrated, shown, upgrade } from '../schema/payload.ts';
import type { Priority } from '../schema/relevance.ts';
import { bodyOf, isStatic } from '../schema/static-shape.ts';
import { conform, parse } from '../schema/validate.ts';
import type { Footing } from './footing.ts';
import type { Pending } from './pending.ts';
import type { Sight } from './sight.ts';
import type { Walk } from './walk.ts';

export const sections = ['state', 'ownerState', 'serverState'] as const;
export type Section = (typeof sections)[number];
export type Sections = Readonly<Record<Section, Fields>>;

/** Position, velocity and rotation, local to a container. */
export type Pose = readonly number[];

export const poseOf = (position: Vec3, velocity: Vec3, rotation: Quat): Pose => [...position, ...velocity, ...rotation];
export const positionIn = (pose: ArrayLike<number>, at = 0): Vec3 => [pose[at], pose[at + 1], pose[at + 2]];
export const velocityIn = (pose: ArrayLike<number>, at = 0): Vec3 => positionIn(pose, at + 3);
export const rotationIn = (pose: ArrayLike<number>, at = 0): Quat => [
  pose[at + 6],
  pose[at + 7],
  pose[at + 8],
  pose[at + 9],
];

/** A teleport, a boarding or a logout that has been asked for, and waits for its destination. */
export interface Goal {
  readonly to: ActorKey;
  readonly position?: Vec3;
  readonly rotation?: Quat;
  /** The carrier to board, in whose frame `position` and `rotation` then are. */
  readonly ride?: string;
  readonly drives?: true;
  /** The instance that `to` is part of, if it may have to be started, and its life when the teleport was asked for. */
  readonly instance?: { readonly scopeKey: string; readonly part: string; readonly life: number };
  /** Its instance was discarded, so it must not log in to the same place. */
  readonly evicted?: boolean;
}

/** What is rarely set on an entity. Replaced whole, never changed in place. */
export interface Traits {
  readonly party?: string;
  readonly companions?: readonly string[];
  readonly pinned?: boolean;
  readonly keepsLandAwake?: true;
  /** The pawn, among its riders, whose input its `move` is given. */
  readonly driver?: string;
  /** Its static body is not solid. */
  readonly passable?: true;
  readonly priority?: Priority;
  readonly updateInterval?: number;
  /** Its `tick` handler rests until something wakes it. */
  readonly asleep?: boolean;
  readonly goal?: Goal;
  readonly sight?: Sight;
  readonly walk?: Walk;
  /** The portal that it last went in by, for a scope that has several in one spot. */
  readonly via?: string;
  /** The ids of the bodies that its `touched` hook has been told of. */
  readonly touching?: readonly string[];
  /** The hooks that have yet to run, because a handler of this entity is waiting. `portal` is the id of a portal's. */
  readonly hooks?: readonly { readonly name: string; readonly detail?: unknown; readonly portal?: string }[];
  readonly lien?: Lien;
  /** A pawn that is in the world only for its `erase` hook. `failure` is why that threw. */
  readonly erasure?: { readonly reason: 'asked' | 'expired'; readonly failure?: string };
  /** When its waiting handler first asked for a loan. */
  readonly waitingSince?: number;
  /** Only in a handover: the ticks that its dynamic body has waited, and has yet to make up. */
  readonly owedTicks?: number;
}

/** Where a rider is, in its carrier's frame. */
export interface Attachment {
  readonly carrier: string;
  /** The tick at which it boarded, which tells a change of seat from a walk. */
  readonly since?: number;
  readonly position: Vec3;
  readonly rotation: Quat;
}

/** What a client needs to predict its pawn while that rides, more exactly than tracks have it. Replaced whole. */
export interface Aboard extends Pick<Attachment, 'position' | 'rotation'> {
  /** As `move` last set it: a passenger's own velocity, or that of the carrier which it drives. */
  readonly drive: Vec3;
  /** Only for a driver: the carrier's rotation. */
  readonly heading?: Quat;
  /** When any of this last changed. */
  readonly tick: number;
}

export interface Player {
  readonly identity: string;
  login: number;
  /** That login's. A pawn that release 0.4.0 stored has none. */
  claims?: Fields;
  /** Commands are numbered per client, which outlives its sockets. */
  client: string;
  applied: number;
  outcomes: CommandOutcome[];
  lastInput: number;
  inputs: Input[];
  input?: unknown;
  silentMs: number;
}

/** An entity as it is journaled and handed over. */
export interface EntityRecord extends Partial<Sections> {
  readonly id: string;
  /** Rises by one with each handover. */
  readonly epoch: number;
  /** Of its kind's state. Left out when 1. */
  readonly version?: number;
  pose: Pose;
  readonly pending?: readonly Pending[];
  /** Only in a handover: whom it has messages in flight to, and those that wait behind them. */
  readonly outgoing?: readonly OutgoingRow[];
  readonly traits?: Traits;
  readonly player?: Player;
  readonly answers?: Answers;
  readonly seat?: Attachment;
  readonly drive?: Vec3;
  readonly spin?: Vec3;
  readonly footing?: Footing;
  /** The latest mesh time that its handlers have read, in milliseconds. */
  readonly seenAt?: number;
  /** Its `spawned` hook has yet to run. */
  readonly unborn?: true;
  /** It crossed a portal a step ahead: its next sweep starts from this point on the face, in the scope's frame. */
  readonly sweepFrom?: Vec3;
}

export type WritableRecord = { -readonly [Field in keyof EntityRecord]: EntityRecord[Field] };

export const immovable = ({ name }: KindModel): SeamlineError =>
  new SeamlineError(
    'NotAllowed',
    `${name}'s body is static, so it cannot move or ride. Teleport it, or make it kinematic.`,
  );

export const initFields = ['position', 'velocity', 'rotation', 'party', ...sections];

/** Checks a section against its schema, and that the body which it sizes is a valid one. `before` is a version that fitted. */
export function conformSection(kind: KindModel, name: Section, value: unknown, what: string, before?: Fields): Fields {
  const isKnownToFit = before !== undefined && changeFits(kind[name], before, value as Fields);
  const fields = (isKnownToFit ? value : conform(kind[name], value, what)) as Fields;
  if (name === 'state' && kind.body?.shape) bodyOf(kind, fields);
  return fields;
}

/** Checks what a game or a script gave for a new entity. */
export function newRecord(kind: KindModel, id: string, init: Fields, position: Vec3): EntityRecord {
  const section = (name: Section): Fields | undefined => {
    const what = `${kind.name}.${name}`;
    if (!kind[name]) return parse(undefined, init[name], what) as undefined;
    return checkFields(conformSection(kind, name, parse(kind[name], init[name] ?? {}, what), what), what);
  };
  if (init.velocity && isStatic(kind) && lengthOf(checkVelocity(init.velocity, 'velocity')) > 0) throw immovable(kind);
  return {
    id,
    epoch: 0,
    version: kind.version > 1 ? kind.version : undefined,
    pose: poseOf(
      checkVector(position, 'position'),
      // The defaults are frozen, and a check that has met a frozen array is slow for every handler after.
      init.velocity === undefined || init.velocity === null ? zero : checkVelocity(init.velocity, 'velocity'),
      init.rotation === undefined || init.rotation === null ? identity : checkRotation(init.rotation, 'rotation'),
    ),
    state: section('state'),
    ownerState: section('ownerState'),
    serverState: section('serverState'),
    traits: init.party === undefined || init.party === null ? undefined : { party: checkName(init.party, 'party') },
    unborn: true,
  };
}

/** The `state` of a keyed entity that nothing has written to. */
export const defaultState = (kind: KindModel): Fields => newRecord(kind, '', noFields, zero).state ?? noFields;

const isOwn = ({ name, version }: Pending): boolean => version === undefined && name !== undeliverable;

/** A message that the kind no longer has goes back to its sender when it falls due. */
function fitOwn(kind: KindModel, item: Pending): Pending {
  const call = kind.messages.get(item.name);
  return call ? refitMigrated(call.payload, item) : item;
}

/**
 * The state, timers and messages of a stored entity, migrated to its kind's version and checked against its schemas.
 * Nothing is dropped or altered to make it fit.
 */
export function readStored(game: GameModel, record: EntityRecord): Sections & Pick<EntityRecord, 'pending'> {
  const kind = game.world.kinds.get(kindOf(record.id));
  const stored = record.version ?? 1;
  const refuse = (why: string): never => {
    throw new SeamlineError('StoredData', `The stored entity ${quote(record.id)} cannot be loaded: ${why}`);
  };
  if (!kind) return refuse('its kind is no longer in the world. Put the kind back, and despawn its entities first.');
  if (stored > kind.version) {
    refuse(`it has version ${stored}, and this code knows ${kind.name} up to ${kind.version}. Run the newer code.`);
  }
  let result: Sections = freeze({
    state: record.state ?? noFields,
    ownerState: record.ownerState ?? noFields,
    serverState: record.serverState ?? noFields,
  });
  // Mail that came while it was offline has a version of its own, and what has come back is for another kind.
  let own: readonly Pending[] = record.pending?.filter(isOwn) ?? [];
  try {
    for (let version = stored + 1; version <= kind.version; version++) {
      const migrate = game.behaviours[kind.index].migrations?.[version];
      if (!migrate) throw new Error(`there is no migration to version ${version}`);
      const what = `The result of migration ${version}`;
      const step = migrate({ ...result, pending: shown(own), tasks: [] });
      const { pending, tasks: _, ...changed } = checkFields(step, what, [...sections, 'pending', 'tasks']);
      result = sealStored({ ...result, ...changed }, kind.name);
      own = migrated(own, pending, `${what}: pending`);
    }
    const fit = (name: Section): Fields => conformSection(kind, name, result[name], name);
    let index = 0;
    const pending = record.pending?.map((item) => {
      if (isOwn(item)) return fitOwn(kind, own[index++]);
      if (item.name === undeliverable) return item;
      const { version, ...rest } = item;
      return { ...rest, ...upgrade(game, kind, version!, 'pending', item) };
    });
    return { state: fit('state'), ownerState: fit('ownerState'), serverState: fit('serverState'), pending };
  } catch (error) {
    const mend = `Give a new field a default; for any other change, raise ${kind.name}'s version and add a migration (docs/storage.md). Nothing was changed.`;
    return refuse(`${messageOf(error)}. ${mend}`);
  }
}

/** State that has come by mail, which may have been stored by other code than this. */
export function readLent(game: GameModel, id: string, lent: LentState): Sections {
  const { state, ownerState, serverState } = readStored(game, { id, epoch: 0, pose: [], ...lent });
  return { state, ownerState, serverState };
}

/** `tick` is when the client wants it applied; 0 means at once. */
export type Input = readonly [number: number, tick: number, value: unknown];

export type CommandOutcome = readonly [number: number, outcome: Outcome];
