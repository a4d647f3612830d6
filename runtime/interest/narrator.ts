import type { Emitted, TrackSink } from '../replication/packet.ts';
import type { Sighting } from '../replication/sighting.ts';
import { noTrack, type Track } from '../replication/track.ts';
import { infoOf, type Place } from '../space/place.ts';
import { diff } from '../state/patch.ts';
import { type Fields, noFields } from '../state/value.ts';
import type { Debt } from './holdings.ts';
import { type Note, NoteType } from './note.ts';
import type { StateNotes } from './state-notes.ts';

export interface FrameSink extends TrackSink {
  /** The bytes in the frame so far. */
  readonly length: number;
  share(number: number, tick: number, from: Track, to: Track): void;
  sharedTrack(slot: number, number: number): void;
  note(note: Note): void;
  /** For a note that many frames will have. */
  encode(note: Note): Uint8Array;
  encodedNote(bytes: Uint8Array): void;
}

/** Of one client's events that wait for room in a frame. It misses any more. */
const maxPostponedBytes = 1024 * 1024;

/** Pays a client's debts in the notes and tracks of a frame. */
export class Narrator {
  /** How many entities the client has been told of, and not told to forget. */
  count = 0;
  readonly #sink: FrameSink;
  readonly #stateNotes: StateNotes;
  readonly #containers = new Map<Place, number>();
  #ownerState: Fields = noFields;
  #postponedBytes = 0;

  constructor(sink: FrameSink, stateNotes: StateNotes) {
    this.#stateNotes = stateNotes;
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
    const state = this.#stateNotes.of(slot, debt.state, sighting.state);
    if (state.length > 0) sink.encodedNote(state);
    debt.state = sighting.state;
    if (isOwn) {
      const ownerState = diff(this.#ownerState, sighting.ownerState);
      if (ownerState) sink.note([NoteType.ownerState, slot, ownerState]);
      this.#ownerState = sighting.ownerState;
    }
    if (debt.postponed) this.catchUp(debt);
    if (!sighting.events) return;
    for (const [name, payload, ownerOnly] of sighting.events) {
      if (isOwn || !ownerOnly) sink.note([NoteType.event, slot, name, payload]);
    }
  }

  /** Keeps this frame's events, which the scene is about to forget. */
  postpone(debt: Debt, events: readonly Emitted[], isOwn: boolean): void {
    for (const event of events) {
      if (event[2] && !isOwn) continue;
      const bytes = JSON.stringify(event).length;
      if (this.#postponedBytes + bytes > maxPostponedBytes) continue;
      debt.postponed ??= { events: [], bytes: 0 };
      debt.postponed.events.push(event);
      debt.postponed.bytes += bytes;
      this.#postponedBytes += bytes;
    }
  }

  /** Tells the events that were postponed, if the client knows of their entity. */
  catchUp(debt: Debt): void {
    const { events, bytes } = debt.postponed!;
    debt.postponed = undefined;
    this.#postponedBytes -= bytes;
    if (debt.sighting)
      for (const [name, payload] of events) this.#sink.note([NoteType.event, debt.slot, name, payload]);
  }

  leave(slot: number): void {
    this.#sink.note([NoteType.leave, slot]);
    this.count--;
  }
}
