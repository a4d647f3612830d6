export { type ErrorCode, SeamlineError } from '../runtime/error.ts';
export { type Priority, type RelevanceSettings, type Tiers, updateDivisor } from '../runtime/interest/relevance.ts';
export { limits } from '../runtime/limits.ts';
export { portalId, scopeId } from '../runtime/location/ids.ts';
export { type ContainerKind, containerKind, type Location, sameLocation } from '../runtime/location/location.ts';
export { decodeLocation, encodeLocation } from '../runtime/location/location-codec.ts';
export { address } from '../runtime/mail/address.ts';
export type { DeadLetter } from '../runtime/mail/router.ts';
export type { MeshEvent } from '../runtime/mesh-event.ts';
export type { BodySpec, InteriorSpec, PieceSpec } from '../runtime/physics/spec.ts';
export {
  approachDistance,
  bandDepth,
  closeTimeoutSeconds,
  crossDepth,
  originResolution,
} from '../runtime/portal/constants.ts';
export type { PortalHandle } from '../runtime/portal/handle.ts';
export type { Crossing, PortalLink, PortalRefusal, PortalState, PortalWait } from '../runtime/portal/link.ts';
export type { LinkDescription, PortalDescription } from '../runtime/portal/messages.ts';
export type { Frame } from '../runtime/space/frame.ts';
export type { ContainerInfo } from '../runtime/space/place.ts';
export { distance, type Quat, rotate, type Vec3, yaw } from '../runtime/space/vector.ts';
export { type Draft, edit } from '../runtime/state/draft.ts';
export type { Contract, Id, Init, Kind, Other } from '../runtime/world/contract.ts';
export { defineEntity } from '../runtime/world/define-entity.ts';
export { type ContractOf, defineWorld, type Game, type World } from '../runtime/world/define-world.ts';
export { type GridCell, grid } from '../runtime/world/grid.ts';
export type { Body } from '../runtime/world/model.ts';
export type {
  AskOptions,
  ContainerDescription,
  EntityDescription,
  SessionDescription,
} from '../runtime/world/protocol.ts';
export type {
  AnySelf,
  Behaviour,
  PortalRules,
  Member,
  Returned,
  Rules,
  StoredSections,
  Viewer,
} from '../runtime/world/rules.ts';
export type { ContainerSelf, Found, QueryOptions, Self } from '../runtime/world/self.ts';
export type {
  ContainerSpec,
  FixedFarSide,
  InterestSettings,
  PortalSpec,
  WorldSettings,
} from '../runtime/world/spec.ts';
export type { ContainerStatus, HostStatus, MeshStatus, ScopeState, ScopeStatus } from '../runtime/world/status.ts';
