import type { ActorKey } from '../base/actor-key.ts';
import type { Answers } from '../messaging/answers.ts';
import type { Envelope } from './envelope.ts';
import type { Uses } from './parts.ts';
import type { Signal } from './signal.ts';
import type { System } from './system.ts';

type Deps = Uses<'meta' | 'channel' | 'lifecycle'>;

/**
 * Keeps a shard closed until it has the entities that an earlier release stored for it, so that it never makes a fresh
 * one in the place of one of those. What it turns away is sent again, as anything is that the bus has lost.
 */
export class Inheritance implements System {
  /** Something was turned away. */
  wasWanted = false;
  #awaited: ActorKey | undefined;

  constructor(private readonly deps: Deps) {
    if (!deps.meta.get('inherited')) this.#awaited = deps.placement.unemptiedFor(deps.place.key);
  }

  get isAwaited(): boolean {
    const { placement, place } = this.deps;
    this.#awaited &&= placement.unemptiedFor(place.key);
    return this.#awaited !== undefined;
  }

  /** Whether the signal may be acted on. The first that has to wait brings this shard's turn forward. */
  admits(signal: Signal): boolean {
    if (!this.isAwaited || ('from' in signal && signal.from === this.#awaited)) return true;
    const { channel, place } = this.deps;
    if (!this.wasWanted) channel.write(this.#awaited!, { type: 'inherit', heir: place.key });
    this.wasWanted = true;
    return false;
  }

  open(envelope: Envelope): void {
    if (envelope.type !== 'bequest') return;
    const { meta, lifecycle } = this.deps;
    this.#awaited = undefined;
    meta.set('inherited', true);
    // The envelope may be the sender's own, and answers are changed in place.
    meta.set('answers', { ...structuredClone(envelope.answers), ...(meta.get('answers') as Answers | undefined) });
    for (const record of envelope.entities)
      lifecycle.admit({ ...record, answers: record.answers && structuredClone(record.answers) }, { behind: 0 });
  }
}
