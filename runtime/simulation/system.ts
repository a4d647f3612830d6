import type { ActorKey } from '../base/actor-key.ts';
import type { Arrival, Entity } from '../entity/entity.ts';
import type { Goal } from '../entity/record.ts';
import type { Walk } from '../entity/walk.ts';
import type { Vec3 } from '../math/vector.ts';
import type { Location } from '../schema/location.ts';
import type { PortalHandle } from '../schema/portal-handle.ts';
import type { Links, PortalLink, PortalOrder, PortalRequest } from '../schema/portal-link.ts';
import type { AddedRows } from '../topology/added-portals.ts';
import type { Portal } from '../topology/face.ts';
import type { Place } from '../topology/place.ts';
import type { Envelope } from './envelope.ts';
import type { Handovers } from './handovers.ts';
import type { Parts, Setting } from './parts.ts';
import type { Wanted } from './ports.ts';
import type { Other } from './proximity-query.ts';
import type { Warmth } from './signal.ts';

/** Where an entity should be simulated, if not by its position alone. `members` go together, and include it. */
export type Claim = 'stay' | { readonly to: Place; readonly members: readonly Entity[] };

/** Something that takes part in a container's step, as physics does. Systems are called in the order of their list. */
export interface System {
  /** It needs the next tick, though every entity sleeps. */
  readonly isBusy?: boolean;
  /** It needs a step a few times a second. */
  readonly hasChores?: boolean;
  /** It keeps the container loaded, and its instance active. */
  readonly isInUse?: boolean;
  /** The stored entities have been added. `wasReleased` is false after a crash. */
  start?(wasReleased: boolean): void;
  /** Also called when an entity gets off a carrier, as `removed` is when it boards one. */
  added?(entity: Entity): void;
  /** After `added`, for an entity that was handed over. */
  arrived?(entity: Entity, arrival: Arrival | undefined): void;
  /** For an entity with a body, whose state or traits have been written to, or that has been put somewhere else. */
  changed?(entity: Entity): void;
  /** `homeOf` gives the container that an entity's position puts it in, unless that is this one. */
  claim?(entity: Entity, homeOf: (entity: Entity) => Place | undefined): Claim | undefined;
  /** For an entity that is handed over, before its record is taken. `to` is given if it only goes over a seam. */
  departing?(entity: Entity, to: ActorKey | undefined): void;
  /** Before `removed`, for an entity that goes for good. */
  despawning?(entity: Entity): void;
  removed?(entity: Entity): void;
  /** After the handlers, and before velocities are integrated. */
  move?(isChoreTime: boolean): void;
  /** After velocities are integrated, and before handovers. */
  moved?(): void;
  /** `move` for one tick that a late entity makes up. Returns true if its velocity is then not to be integrated. */
  moveLate?(entity: Entity): boolean;
  /** `moved` for that tick. */
  movedLate?(entity: Entity): void;
  endStep?(isChoreTime: boolean): void;
  /** Whether `addWanted` would now add other streams than when this was last asked. */
  wantsChanged?(): boolean;
  addWanted?(wanted: Wanted): void;
  /** Given the mail that the simulation has no use for itself. */
  open?(envelope: Envelope, from: ActorKey): void;
  /** The instance's life has ended. */
  wipe?(): void;
  stop?(): void;
  /** Lets go of what is not garbage collected. */
  free?(): void;
}

export interface Riding {
  /** Only those that ride in it directly. */
  ridersOf(carrier: Entity): Entity[];
  /** The entity, its riders, theirs, and so on. */
  withRiders(entity: Entity): Entity[];
  locationOf(entity: Entity): Location;
  /** Checks a request to board. */
  goalOf(rider: Entity, carrier: string, position: Vec3 | undefined, drives: boolean): Goal;
  /** Works towards a goal of riding. Gives whether that is over, or else the container that the rider must go to. */
  pursue(rider: Entity, goal: Goal): boolean | Place;
  /** It keeps its pose and its velocity in the world. */
  leave(rider: Entity): void;
  unload(carrier: Entity): void;
}

export interface Walking {
  /** Checks what game code gave `walkTo`. */
  walkOf(entity: Entity, position: unknown, speed: unknown): Walk;
  /** Takes up the walk in the entity's traits. */
  added(entity: Entity): void;
}

/** An entity that a query found, as it was at the moment asked about. Its pose is in the frame of `scopeKey`. */
export interface Found extends Other {
  readonly scopeKey: string;
  /** Along the ray, or from the centre of the overlap, through the portal if there is one. */
  readonly distance: number;
}

/** The first entity along the way, or else how far the way is clear. */
export type Cast = { readonly hit?: Found; readonly clearance: number };

/** `self`'s queries. The arguments are game code's, unchecked. */
export interface Sensing {
  cast(asker: Entity, kinds: unknown, radius: unknown, direction: unknown, range: unknown, options: unknown): Cast;
  overlap(asker: Entity, kinds: unknown, radius: unknown, options: unknown): Found[];
  obstacles(asker: Entity, kind: unknown, init: unknown): Found[];
}

export interface Portals {
  /** The links of the portals that stand in this container. */
  readonly all: PortalLink[];
  readonly addedRows: AddedRows;
  readonly isBusy: boolean;
  linksOf(portal: Portal): Links;
  /** Whom a closing link of a portal that stands here waits for. */
  occupantsOf(portal: Portal, party: string): string[];
  /** The handle gives its orders to `submit`. */
  handleOf(portal: Portal, submit: (order: PortalOrder) => void): PortalHandle;
  /** From game code, for a portal anywhere. */
  submit(portal: Portal, order: PortalRequest): void;
  /** What answers a script's ask of this name. Throws if there is none. */
  answererOf(portal: Portal, name: string): (payload: unknown) => unknown;
  hear(warmth: Warmth): void;
  /** Looks again at the links that wait for something. */
  recheck(): void;
}

/** What `self`, handovers and scripts ask of the systems. */
export interface Services {
  readonly riding: Riding;
  readonly portals: Portals;
  readonly walking: Walking;
  /** A world with no bodies has none. */
  readonly sensing: Sensing | undefined;
}

/** Systems are built before handovers, which need `riding`, so they are given just the way to start one. */
export type SystemParts = Omit<Parts, keyof Services | 'entries' | 'handovers'> & {
  readonly handOver: Handovers['send'];
};

export type CreateSystems = (setting: Setting, parts: SystemParts) => Services & Pick<Parts, 'systems'>;
