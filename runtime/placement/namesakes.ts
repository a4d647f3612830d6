import { type Heartbeat, isNewcomer } from './failure-detector.ts';

/** A host that has crashed may still have a heartbeat or two on their way. */
const beatsAsProof = 3;

/** Tells a running host that has this one's name from one that had it until it crashed. */
export class Namesakes {
  #heard = { id: '', sentAt: -Infinity, count: 0 };

  constructor(private readonly self: Pick<Heartbeat, 'id' | 'name'>) {}

  /** True once for each that proves to be alive and has the better right. One that is draining is waited for. */
  hear(beat: Heartbeat, isSelfNew: boolean): boolean {
    const { id, name, state, periodic, sentAt } = beat;
    if (name !== this.self.name || id === this.self.id || !periodic || state === 'Draining') return false;
    if (isSelfNew ? !hasPrecedence(beat, this.self.id) : isNewcomer(beat)) return false;
    const known = this.#heard.id === id ? this.#heard : { sentAt: -Infinity, count: 0 };
    if (sentAt <= known.sentAt) return false;
    this.#heard = { id, sentAt, count: known.count + 1 };
    return this.#heard.count === beatsAsProof;
  }
}

/** Whether a newcomer gives way to this host. Of two newcomers, the ids decide. */
export const hasPrecedence = (beat: Heartbeat, newcomer: string): boolean =>
  beat.state !== 'Stopped' && (!isNewcomer(beat) || beat.id < newcomer);
