import type { Fields } from '../../runtime/base/value.ts';
import type { Aboard } from '../../runtime/entity/record.ts';
import type { Frame } from '../../runtime/math/frame.ts';
import { add, type Quat, type Vec3 } from '../../runtime/math/vector.ts';
import type { Track } from '../../runtime/replication/track.ts';
import type { ContainerInfo } from '../../runtime/schema/location.ts';
import type { KindModel, WorldModel } from '../../runtime/schema/model.ts';

/** An entity that the client holds, as of the newest frame. */
export type EntitySnapshot = Readonly<{
  id: string;
  kind: string;
  state: Fields;
  container: ContainerInfo;
  track: Track;
  latestPosition: Vec3;
  solid: boolean;
  carrier: string | null;
  aboard: Aboard | undefined;
  boardings: number;
}>;

/** What the player's input moves, as the server last told of it: the pawn, or the carrier that it drives. */
export interface Subject {
  readonly id: string;
  readonly kind: KindModel;
  readonly state: Fields;
  /** For a passenger, whose pose is in its carrier's frame, a name for that frame. */
  readonly scopeKey: string;
  readonly deck?: Frame & { readonly id: string; readonly kind: KindModel; readonly scopeKey: string };
  /** Of the pawn. A change is a step to another seat, and no mistake in the prediction. */
  readonly boardings: number;
  /** The first tick that this is true of. */
  readonly tick: number;
  readonly rotation: Quat;
  readonly velocity: Vec3;
  /** As `move` last set it, if the server has said. */
  readonly drive?: Vec3;
  positionAt(tick: number): Vec3;
}

/** A dynamic body is moved by all that it meets, which a client cannot know. */
export const isPredictable = ({ move, body }: KindModel): boolean => move !== undefined && body?.type !== 'dynamic';

function afoot(world: WorldModel, { id, kind, state, container, track, boardings }: EntitySnapshot): Subject {
  return {
    id,
    kind: world.kinds.get(kind)!,
    state,
    boardings,
    scopeKey: container.scopeKey,
    tick: track.tick,
    rotation: track.rotation,
    velocity: track.velocity(world.tickRate),
    positionAt: (tick) => add(container.center, track.positionAt(tick)),
  };
}

/** Nothing, if the pawn cannot be predicted just now. `carrier` is what it rides in, if the client holds that. */
export function subjectOf(
  world: WorldModel,
  pawn: EntitySnapshot,
  carrier: EntitySnapshot | undefined,
): Subject | undefined {
  const { aboard } = pawn;
  if (pawn.carrier === null) return isPredictable(world.pawn!) ? afoot(world, pawn) : undefined;
  if (!carrier || !aboard) return undefined;
  const { position, rotation, drive, heading, tick } = aboard;
  const vehicle = afoot(world, carrier);
  if (heading) {
    const isFree = isPredictable(vehicle.kind) && carrier.carrier === null;
    return isFree ? { ...vehicle, rotation: heading, drive } : undefined;
  }
  const { id, kind, scopeKey } = vehicle;
  const deck = { id, kind, scopeKey, origin: carrier.latestPosition, rotation: vehicle.rotation };
  const seated = { scopeKey: `#${id}`, deck, tick, rotation, drive, velocity: drive, positionAt: () => position };
  return { ...afoot(world, pawn), ...seated };
}
