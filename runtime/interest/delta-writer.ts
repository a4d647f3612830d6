import { diff } from '../base/patch.ts';
import { type Fields, noFields } from '../base/value.ts';
import type { Aboard } from '../entity/record.ts';
import type { Emitted, TrackSink } from '../replication/packet.ts';
import type { Replica } from '../replication/replica.ts';
import { noTrack, type Track } from '../replication/track.ts';
import { infoOf } from '../schema/location.ts';
import type { Place } from '../topology/place.ts';
import { type FrameOp, FrameOpType } from './frame-op.ts';
import type { Baseline } from './known-set.ts';
import type { StateOps } from './state-ops.ts';

export interface FrameSink extends TrackSink {
  /** The bytes in the frame so far. */
  readonly length: number;
  /** Starts a change that many of a tick's frames will have. Indexes start from 0 in each tick, and rise by one. */
  share(index: number): void;
  shareTrack(slot: number, tick: number, from: Track, to: Track): void;
  shareOp(bytes: Uint8Array): void;
  /** Puts the shared changes from `first` to before `end` in the frame. */
  copyShared(first: number, end: number): void;
  note(op: FrameOp): void;
  /** For an op that many frames will have. */
  encode(op: FrameOp): Uint8Array;
  encodedOp(bytes: Uint8Array): void;
}

/** The most that one client's events may take while they wait for room in a frame. Further events are dropped. */
const maxPostponedBytes = 1024 * 1024;

/** A client's replicas hold their containers themselves, so after this many the numbers are used again. */
const maxContainers = 1024;

/** Writes the difference between a baseline and its replica as a frame's ops and tracks, and updates the baseline. */
export class DeltaWriter {
  /** How many entities the client has been told of, and not told to forget. */
  count = 0;
  readonly #containers = new Map<Place, number>();
  #ownerState: Fields = noFields;
  #aboard: Aboard | undefined;
  #postponedBytes = 0;

  constructor(
    private readonly sink: FrameSink,
    private readonly stateOps: StateOps,
  ) {}

  /** Tells of an entity that is new to the client, or has changed container or jumped. */
  introduce(baseline: Baseline, replica: Replica): void {
    const sink = this.sink;
    const { slot, replica: before } = baseline;
    const { epoch, id, state } = replica;
    const place = replica.place.whole;
    let container = this.#containers.get(place);
    if (container === undefined) {
      if (this.#containers.size >= maxContainers) this.#containers.clear();
      this.#containers.set(place, (container = this.#containers.size));
      sink.note([FrameOpType.container, container, infoOf(place)]);
    }
    if (before) {
      // A crossing names both scopes, so it goes only to a client that saw the entity on the side that it left.
      const { arrival } = replica;
      const witnessed =
        typeof arrival === 'object' ? arrival.from === before.place.scopeKey : before.place.layer === place.layer;
      sink.note([FrameOpType.place, slot, container, epoch, witnessed ? arrival : 'jump']);
    } else {
      sink.note([FrameOpType.enter, slot, container, epoch, id, state]);
      baseline.state = state;
      this.count++;
    }
    if (replica.carrier !== before?.carrier || replica.seatedAt !== before?.seatedAt)
      sink.note([FrameOpType.carrier, slot, replica.carrier ?? null]);
    if (replica.isPassable !== (before?.isPassable ?? false)) sink.note([FrameOpType.solid, slot, !replica.isPassable]);
    baseline.replica = replica;
    baseline.track = undefined;
  }

  steer(baseline: Baseline, track: Track): void {
    this.sink.track(baseline.slot, baseline.track ?? noTrack, track);
    baseline.track = track;
  }

  /** Writes the changes to the entity's state, and those of its events that are for this client. */
  update(baseline: Baseline, replica: Replica, isOwn: boolean, events: readonly Emitted[] | undefined): void {
    const sink = this.sink;
    const { slot } = baseline;
    const state = this.stateOps.of(slot, baseline.state, replica.state);
    if (state.length > 0) sink.encodedOp(state);
    baseline.state = replica.state;
    if (isOwn) {
      const ownerState = diff(this.#ownerState, replica.ownerState);
      if (ownerState) sink.note([FrameOpType.ownerState, slot, ownerState]);
      this.#ownerState = replica.ownerState;
      if (replica.aboard && replica.aboard !== this.#aboard) sink.note([FrameOpType.aboard, slot, replica.aboard]);
      this.#aboard = replica.aboard;
    }
    if (baseline.postponed) this.catchUp(baseline);
    if (events) for (const [name, payload] of events) sink.note([FrameOpType.event, slot, name, payload]);
  }

  /** Keeps this frame's events, which the replica store is about to forget. */
  postpone(baseline: Baseline, events: readonly Emitted[]): void {
    for (const event of events) {
      const bytes = JSON.stringify(event).length;
      if (this.#postponedBytes + bytes > maxPostponedBytes) continue;
      baseline.postponed ??= { events: [], bytes: 0 };
      baseline.postponed.events.push(event);
      baseline.postponed.bytes += bytes;
      this.#postponedBytes += bytes;
    }
  }

  /** Tells the events that were postponed, if the client knows of their entity. */
  catchUp(baseline: Baseline): void {
    const { events, bytes } = baseline.postponed!;
    baseline.postponed = undefined;
    this.#postponedBytes -= bytes;
    if (baseline.replica)
      for (const [name, payload] of events) this.sink.note([FrameOpType.event, baseline.slot, name, payload]);
  }

  leave(slot: number): void {
    this.sink.note([FrameOpType.leave, slot]);
    this.count--;
  }
}
