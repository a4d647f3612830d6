export { type ErrorCode, SeamlineError } from '../runtime/base/error.ts';
export { type Priority, type RelevanceSettings, type Tiers, updateDivisor } from '../runtime/schema/relevance.ts';
export { limits } from '../runtime/base/limits.ts';
export { portalId, scopeId } from '../runtime/base/ids.ts';
export { type ContainerKind, containerKind, type Location, sameLocation } from '../runtime/schema/location.ts';
export { decodeLocation, encodeLocation } from '../runtime/schema/location-codec.ts';
export { address } from '../runtime/base/address.ts';
export type { DeadLetter } from '../runtime/messaging/router.ts';
export type { MeshEvent } from '../runtime/schema/mesh-event.ts';
export type { BodySpec, InteriorSpec, PieceSpec } from '../runtime/schema/physics-spec.ts';
export {
  approachDistance,
  bandDepth,
  closeTimeoutSeconds,
  crossDepth,
  originResolution,
} from '../runtime/schema/portal-constants.ts';
export type { PortalHandle } from '../runtime/schema/portal-handle.ts';
export type { Crossing, PortalLink, PortalRefusal, PortalState, PortalWait } from '../runtime/schema/portal-link.ts';
export type { LinkDescription, PortalDescription } from '../runtime/schema/protocol.ts';
export type { Frame } from '../runtime/math/frame.ts';
export type { ContainerInfo } from '../runtime/schema/location.ts';
export { distance, type Quat, rotate, type Vec3, yaw } from '../runtime/math/vector.ts';
export { type Draft, edit } from '../runtime/base/draft.ts';
export type { Contract, Id, Init, KeyedOther, Kind, Other } from '../runtime/schema/contract.ts';
export { defineEntity } from '../runtime/schema/define-entity.ts';
export { type ContractOf, defineWorld, type Game, type World } from '../runtime/schema/define-world.ts';
export { type GridCell, grid } from '../runtime/schema/grid.ts';
export type { Cell, EndlessSpec } from '../runtime/schema/land.ts';
export type { Body } from '../runtime/schema/model.ts';
export type {
  AskOptions,
  ContainerDescription,
  EntityDescription,
  SessionDescription,
} from '../runtime/schema/protocol.ts';
export type {
  AnySelf,
  Behaviour,
  PortalRules,
  Member,
  Returned,
  Rules,
  StoredSections,
  Viewer,
  WalkFailure,
} from '../runtime/schema/rules.ts';
export type { Borrowed, ContainerSelf, Found, QueryOptions, Self } from '../runtime/schema/self.ts';
export type {
  ContainerSpec,
  FixedFarSide,
  InterestSettings,
  PortalSpec,
  WorldSettings,
  SplitCandidate,
} from '../runtime/schema/spec.ts';
export type {
  ContainerStatus,
  HostStatus,
  MeshStatus,
  PiecePhase,
  PatchStatus,
  PieceStatus,
  ScopeState,
  ScopeStatus,
} from '../runtime/schema/status.ts';
export type { Query, QueryParameter, QueryResult } from '../runtime/schema/search.ts';
