import type { Location } from '../runtime/location/location.ts';
import { noTrack, type Track } from '../runtime/replication/track.ts';
import { type ContainerInfo, locationIn } from '../runtime/space/place.ts';
import { add, type Quat, type Vec3 } from '../runtime/space/vector.ts';
import { type Fields, noFields } from '../runtime/state/value.ts';
import { Listeners, type Off, safely } from './listeners.ts';
import { Path } from './path.ts';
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
  track: Track = noTrack;
  readonly path: Path;
  readonly listeners = new Listeners();
  readonly #timeline: Timeline;

  constructor(id: string, timeline: Timeline) {
    this.id = id;
    this.kind = id.slice(0, id.indexOf(':'));
    this.path = new Path(timeline.tickRate);
    this.#timeline = timeline;
  }

  get scopeKey(): string {
    return this.container.scopeKey;
  }

  get position(): Vec3 {
    return this.path.positionAt(this.#timeline.shown);
  }

  get rotation(): Quat {
    return this.path.rotationAt(this.#timeline.shown);
  }

  get velocity(): Vec3 {
    return this.track.velocity(this.#timeline.tickRate);
  }

  get latestPosition(): Vec3 {
    return add(this.container.center, this.#local());
  }

  get location(): Location {
    return locationIn(this.container, this.#local(), this.track.rotation);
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
