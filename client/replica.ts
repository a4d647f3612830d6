import { limits } from '../runtime/base/limits.ts';
import { type Fields, noFields } from '../runtime/base/value.ts';
import type { Aboard } from '../runtime/entity/record.ts';
import { intoFrame } from '../runtime/math/frame.ts';
import { add, inverse, multiply, type Quat, type Vec3 } from '../runtime/math/vector.ts';
import { noTrack, type Track } from '../runtime/replication/track.ts';
import { interiorId } from '../runtime/schema/interior.ts';
import { type ContainerInfo, type Location, locationIn, makeLocation } from '../runtime/schema/location.ts';
import type { KindModel, WorldModel } from '../runtime/schema/model.ts';
import { DrawnPose } from './drawn-pose.ts';
import { Listeners, type Off, safely } from './listeners.ts';
import { Path } from './path.ts';
import type { Predictor } from './prediction/predictor.ts';
import type { Timeline } from './timeline.ts';

/** The client's copy of one entity. types.ts has its types and its contract. */
export class LiveReplica {
  readonly id: string;
  readonly kind: string;
  state: Fields = noFields;
  /** Only the client's own pawn has any. */
  ownerState: Fields = noFields;
  epoch = 0;
  container!: ContainerInfo;
  /** The gateway's latest track, which the next is a change from. */
  told: Track = noTrack;
  /** A straight one: `told`, or its tangent at the newest frame. */
  track: Track = noTrack;
  carrier: string | null = null;
  solid: boolean;
  /** Only for the client's own pawn, while it rides. */
  aboard: Aboard | undefined;
  /** How often it has boarded or left a carrier. */
  boardings = 0;
  /** A page that is older than its host may not know the kind. */
  readonly model: KindModel | undefined;
  readonly drawn: DrawnPose;
  readonly path: Path;
  readonly listeners = new Listeners();
  readonly #timeline: Timeline;
  readonly #find: (id: string) => LiveReplica | undefined;

  constructor(
    id: string,
    world: WorldModel,
    timeline: Timeline,
    find: (id: string) => LiveReplica | undefined,
    predictor: Predictor | undefined,
  ) {
    this.id = id;
    this.kind = id.slice(0, id.indexOf(':'));
    this.model = world.kinds.get(this.kind);
    this.solid = this.model?.body !== undefined && this.model.body.type !== 'trigger';
    this.drawn = new DrawnPose(this, timeline, predictor);
    this.path = new Path(timeline.tickRate);
    this.#timeline = timeline;
    this.#find = find;
  }

  get driving(): boolean {
    return this.aboard?.heading !== undefined;
  }

  /** Its carrier, if the client holds that. While updates wait for room, two can seem to ride in each other. */
  get mount(): LiveReplica | undefined {
    const mount = this.#carrier;
    let depth = 0;
    for (let next = mount; next; next = next.#carrier) if (++depth > limits.carrierDepth) return undefined;
    return mount;
  }

  get #carrier(): LiveReplica | undefined {
    return this.carrier === null ? undefined : this.#find(this.carrier);
  }

  get scopeKey(): string {
    return this.drawn.mover?.latest.scopeKey ?? this.container.scopeKey;
  }

  get position(): Vec3 {
    return this.drawn.unlessPlain?.origin ?? this.path.positionAt(this.#timeline.shown);
  }

  get rotation(): Quat {
    return this.drawn.unlessPlain?.rotation ?? this.path.rotationAt(this.#timeline.shown);
  }

  get velocity(): Vec3 {
    return this.drawn.mover?.latest.velocity ?? this.track.velocity(this.#timeline.tickRate);
  }

  get latestPosition(): Vec3 {
    return add(this.container.center, this.#local());
  }

  get location(): Location {
    // A rider can be in view when its carrier is not, and is then located as if it stood there.
    const carrier = this.mount;
    if (!carrier) return locationIn(this.container, this.#local(), this.track.rotation);
    const frame = { origin: carrier.latestPosition, rotation: carrier.track.rotation };
    const rotation = multiply(inverse(frame.rotation), this.track.rotation);
    const position = intoFrame(frame, this.latestPosition);
    return makeLocation(this.container.scopeKey, interiorId(carrier.id), position, rotation);
  }

  /** Draws it along `told`, from the tick `first` to that of the newest frame. An arc is drawn as a line for each tick. */
  retrace(first: number, shown: number): void {
    const { told } = this;
    const last = told.isCurved ? Math.max(first, this.#timeline.tick) : first;
    for (let back = Math.max(0, last - Math.max(first, Math.floor(shown))); back >= 0; back--)
      this.path.extend((this.track = told.at(last - back)), this.container.center, shown);
  }

  on(name: string, callback: (payload: unknown) => void): Off {
    return this.listeners.on(`event ${name}`, callback);
  }

  watch(field: string, callback: (value: unknown, before: unknown) => void): Off {
    return this.#watch('state', field, callback);
  }

  watchOwner(field: string, callback: (value: unknown, before: unknown) => void): Off {
    return this.#watch('ownerState', field, callback);
  }

  #watch(section: 'state' | 'ownerState', field: string, callback: (value: unknown, before: unknown) => void): Off {
    let known = this[section][field];
    safely(() => callback(known, undefined));
    return this.listeners.on(section, () => {
      const before = known;
      known = this[section][field];
      if (known !== before) callback(known, before);
    });
  }

  #local(): Vec3 {
    return this.track.positionAt(Math.max(this.track.tick, this.#timeline.tick));
  }
}
