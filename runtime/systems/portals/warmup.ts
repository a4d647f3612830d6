import type { PortalLink, Readiness } from '../../schema/portal-link.ts';
import type { Warmth } from '../../simulation/signal.ts';
import { ready, waitingFor } from './readiness.ts';

/** A member whose session says nothing for this long has no client, and does not hold the others back. */
const awayMs = 5000;
const askColdMs = 200;
/** A warm member is still asked, since one who logs in again has to warm again. */
const askWarmMs = 1000;

interface Member {
  askedAt: number;
  heardAt: number;
  error: string | null;
}

/** Asks one link's members to load its far side. It is not journaled: a new owner asks again. */
export class Warmup {
  readonly #members = new Map<string, Member>();

  /** The members to ask now. */
  due(link: PortalLink, now: number): string[] {
    return link.members.filter((id) => {
      const member = this.#member(id, now);
      const isCold = link.warm[id] === undefined && now - member.heardAt < awayMs;
      if (now - member.askedAt < (isCold ? askColdMs : askWarmMs)) return false;
      member.askedAt = now;
      return true;
    });
  }

  hear({ member: id, error }: Warmth, now: number): void {
    Object.assign(this.#member(id, now), { heardAt: now, error: error === undefined ? null : `${id}: ${error}` });
  }

  forget(id: string): void {
    this.#members.delete(id);
  }

  readiness(link: PortalLink, now: number): Readiness {
    const cold = link.members.filter(
      (id) => link.warm[id] === undefined && now - this.#member(id, now).heardAt < awayMs,
    );
    if (cold.length === 0) return ready;
    const error = cold.map((id) => this.#member(id, now).error).find((text) => text !== null);
    return waitingFor('ClientWarming', error, 1 - cold.length / link.members.length);
  }

  #member(id: string, now: number): Member {
    let member = this.#members.get(id);
    if (!member) this.#members.set(id, (member = { askedAt: -Infinity, heardAt: now, error: null }));
    return member;
  }
}
