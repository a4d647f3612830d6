import { type Heartbeat, isNewcomer } from './failure-detector.ts';

/** A host that has crashed may still have a heartbeat or two on their way. */
const beatsAsProof = 3;

/** Finds out whether another host with this one's name is running, or is only this host's crashed predecessor. */
export class Namesakes {
  #heard = { id: '', sentAt: -Infinity, count: 0 };

  constructor(private readonly self: Pick<Heartbeat, 'id' | 'name'>) {}

  /** True, once, when such a host has proved to be alive and has precedence. One that is draining is waited for. */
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
