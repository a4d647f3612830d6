import type { TrackSink } from '../replication/packet.ts';
import type { Sighting } from '../replication/sighting.ts';
import { noTrack, type Track } from '../replication/track.ts';
import { infoOf, type Place } from '../space/place.ts';
import { diff } from '../state/patch.ts';
import { type Fields, noFields } from '../state/value.ts';
import type { Debt } from './holdings.ts';
import { type Note, NoteType } from './note.ts';

export interface FrameSink extends TrackSink {
  share(number: number, tick: number, from: Track, to: Track): void;
  sharedTrack(slot: number, number: number): void;
  note(note: Note): void;
}

/** Pays a client's debts in the notes and tracks of a frame. */
export class Narrator {
  /** How many entities the client has been told of, and not told to forget. */
  count = 0;
  readonly #sink: FrameSink;
  readonly #containers = new Map<Place, number>();
  #ownerState: Fields = noFields;

  constructor(sink: FrameSink) {
    this.#sink = sink;
  }

  /** Tells of an entity that is new to the client, or has changed container or jumped. */
  introduce(debt: Debt, sighting: Sighting): void {
    const sink = this.#sink;
    const { slot, sighting: before } = debt;
    const { place, epoch, id, state } = sighting;
    let container = this.#containers.get(place);
    if (container === undefined) {
      this.#containers.set(place, (container = this.#containers.size));
      sink.note([NoteType.container, container, infoOf(place)]);
    }
    if (before) {
      // A crossing names both scopes, so it goes only to a client that saw the entity on the side that it left.
      const { arrival } = sighting;
      const witnessed =
        typeof arrival === 'object' ? arrival.from === before.place.scopeKey : before.place.layer === place.layer;
      sink.note([NoteType.place, slot, container, epoch, witnessed ? arrival : 'jump']);
    } else {
      sink.note([NoteType.enter, slot, container, epoch, id, state]);
      debt.state = state;
      this.count++;
    }
    if (sighting.carrier !== before?.carrier) sink.note([NoteType.carrier, slot, sighting.carrier ?? null]);
    debt.sighting = sighting;
    debt.track = undefined;
  }

  steer(debt: Debt, track: Track): void {
    this.#sink.track(debt.slot, debt.track ?? noTrack, track);
    debt.track = track;
  }

  /** Its state and its events. */
  update(debt: Debt, sighting: Sighting, isOwn: boolean): void {
    const sink = this.#sink;
    const { slot } = debt;
    const state = debt.state === sighting.state ? undefined : diff(debt.state, sighting.state);
    if (state) sink.note([NoteType.state, slot, state]);
    debt.state = sighting.state;
    if (isOwn) {
      const ownerState = diff(this.#ownerState, sighting.ownerState);
      if (ownerState) sink.note([NoteType.ownerState, slot, ownerState]);
      this.#ownerState = sighting.ownerState;
    }
    if (!sighting.events) return;
    for (const [name, payload, ownerOnly] of sighting.events) {
      if (isOwn || !ownerOnly) sink.note([NoteType.event, slot, name, payload]);
    }
  }

  leave(slot: number): void {
    this.#sink.note([NoteType.leave, slot]);
    this.count--;
  }
}
