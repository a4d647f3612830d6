import type { ActorEvent, InspectionEvent } from '../../api/host.ts';

const maxRecent = 50;
/** An actor that has ended stays in view this long. */
const lingerMs = 6000;

export interface KnownActor {
  readonly first: ActorEvent;
  snapshot: ActorEvent['snapshot'];
  readonly recent: { time: number; readonly text: string; repeats: number }[];
  endedAt?: number;
}

/** Such as `['Running', 'Stepping']`. */
export function statePath(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  const [entry] = Object.entries(value ?? {});
  return entry ? [entry[0], ...statePath(entry[1])] : [];
}

/** `Gone` is for one that ended without reaching a final state, as when its host was killed. */
export const stateOf = ({ snapshot }: KnownActor): string =>
  snapshot.status === 'stopped' ? 'Gone' : snapshot.status === 'error' ? 'Failed' : statePath(snapshot.value)[0];

const eventName = (type: string): string =>
  type.replace(/^xstate\.after\.([^.]+).*/, 'after $1').replace(/^(?:xstate|seamline)\.(\w+).*/, '$1');

/** The actors of every host, as the inspection events tell of them. */
export class ActorRegistry {
  readonly all = new Map<string, KnownActor>();

  hear(event: InspectionEvent): void {
    if (event.type === '@xstate.actor')
      return void this.all.set(event.sessionId, { first: event, snapshot: event.snapshot, recent: [] });
    const actor = this.all.get(event.sessionId);
    if (!actor || event.type !== '@xstate.snapshot') return;
    const [before, after] = [actor.snapshot, event.snapshot].map(({ value }) => statePath(value).join('.'));
    actor.snapshot = event.snapshot;
    if (event.snapshot.status !== 'active') actor.endedAt = performance.now();
    const { type, ...fields } = event.event;
    const details = Object.entries(fields).flatMap(([name, value]) =>
      value === null ? [] : `${name}=${JSON.stringify(value)}`,
    );
    const text = [eventName(type), ...(after === before ? [] : ['→', after]), ...details].join(' ');
    const [last] = actor.recent;
    const time = Number(event.createdAt);
    if (last?.text === text) Object.assign(last, { time, repeats: last.repeats + 1 });
    else if (actor.recent.unshift({ time, text, repeats: 1 }) > maxRecent) actor.recent.pop();
  }

  /** The chosen actor while it lives, and then whichever has taken over its address. */
  find(address: string, sessionId?: string): KnownActor | undefined {
    const chosen = this.all.get(sessionId ?? '');
    if (chosen && chosen.endedAt === undefined) return chosen;
    const namesakes = [...this.all.values()].filter(({ first }) => first.address === address);
    const live = namesakes.filter(({ endedAt }) => endedAt === undefined);
    return live.find((actor) => stateOf(actor) === 'Leading') ?? live.at(-1) ?? chosen ?? namesakes.at(-1);
  }

  sweep(except: KnownActor | undefined): void {
    for (const [id, actor] of this.all) {
      if (actor !== except && performance.now() - (actor.endedAt ?? Infinity) > lingerMs) this.all.delete(id);
    }
  }
}
