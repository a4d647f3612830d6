import { address as addressOf } from '../../runtime/base/address.ts';
import type { Line } from '../../transport/admin/line.ts';
import type { Clock } from '../../transport/clock/clock.ts';
import { checkPrefix } from './event-publisher.ts';
import type { ActorList, InspectedState, InspectionEvent, Subscribed } from './protocol.ts';
import { subscribe } from './subscribe.ts';

type Listener = (event: InspectionEvent) => void;

/** Events that may wait while a host's actors are being fetched. */
const maxHeld = 20_000;

/** One host's actors, as the listener has been told of them. */
class HostView {
  /** Until it has the host's list, and again after a gap in the host's events. */
  isStale = true;
  readonly #actors = new Map<string, { readonly first: InspectionEvent; snapshot: InspectedState }>();
  #held: InspectionEvent[] | undefined;
  #number = 0;
  #expected = 0;

  constructor(
    private readonly prefix: string,
    private readonly tell: Listener,
  ) {}

  hear(event: InspectionEvent): void {
    if (this.#held) {
      if (this.#held.length < maxHeld) this.#held.push(event);
      return;
    }
    if (event.number <= this.#number) return;
    if (event.number > this.#number + 1) this.isStale = true;
    this.#number = event.number;
    // Hosts send what any watcher has asked for.
    if (event.address.startsWith(this.prefix)) this.#pass(event);
  }

  /**
   * No later event shows the loss of the last ones before a silence. They may come by a slower way than the host's
   * word of them, so they have until the next renewal.
   */
  expect(number: number | null): void {
    if (number === null || this.#number < this.#expected) this.isStale = true;
    this.#expected = number ?? 0;
  }

  async refresh(fetch: () => Promise<ActorList>): Promise<void> {
    const held: InspectionEvent[] = (this.#held = []);
    // A host that does not answer stays stale, and is asked again at the next renewal.
    const list = await fetch().catch(() => undefined);
    this.#held = undefined;
    if (list) {
      this.end(new Set(list.actors.map(({ sessionId }) => sessionId)));
      for (const actor of list.actors) {
        const isKnown = this.#actors.has(actor.sessionId);
        this.#pass(isKnown ? snapshotOf(actor, actor.snapshot, 'seamline.refreshed') : actor);
      }
      this.#number = list.number;
      this.isStale = false;
    }
    for (const event of held) this.hear(event);
  }

  /** Tells of the actors that stopped unseen, as those of a killed host do. */
  end(except: ReadonlySet<string> = new Set()): void {
    for (const [sessionId, { first, snapshot }] of this.#actors) {
      if (!except.has(sessionId)) this.#pass(snapshotOf(first, { ...snapshot, status: 'stopped' }, 'seamline.gone'));
    }
  }

  #pass(event: InspectionEvent): void {
    if (event.type === '@xstate.actor') this.#actors.set(event.sessionId, { first: event, snapshot: event.snapshot });
    const actor = this.#actors.get(event.sessionId);
    if (!actor) return;
    if (event.type === '@xstate.snapshot') {
      actor.snapshot = event.snapshot;
      if (event.snapshot.status !== 'active') this.#actors.delete(event.sessionId);
    }
    this.tell(event);
  }
}

function snapshotOf(actor: InspectionEvent, snapshot: InspectedState, cause: string): InspectionEvent {
  const { sessionId, rootId, id, _version, host, address, number } = actor;
  const envelope = { sessionId, rootId, id: `${id}/${cause}`, _version, host, address, number };
  return { ...envelope, type: '@xstate.snapshot', createdAt: String(Date.now()), event: { type: cause }, snapshot };
}

/** Tells of every live actor in the mesh whose address starts with `filter`, and from then on of what they do. */
export async function inspectMesh(line: Line, clock: Clock, filter: unknown, listener: Listener): Promise<() => void> {
  const address = checkPrefix(filter);
  const views = new Map<string, HostView>();
  let isStopped = false;
  const tell: Listener = (event) => isStopped || listener(event);
  const renewed = async ({ hosts }: Subscribed): Promise<void> => {
    for (const [id, view] of views) {
      if (hosts.some((host) => host.id === id)) continue;
      views.delete(id);
      view.end();
    }
    const refreshes = hosts.map(async ({ id, name, number }) => {
      const view = views.get(id) ?? new HostView(address, tell);
      views.set(id, view);
      view.expect(number);
      if (number === null) return;
      const list = () => line.ask(addressOf('host', name), 'sys.actors', { address }, { timeoutSeconds: 2 });
      if (view.isStale) await view.refresh(list as () => Promise<ActorList>);
    });
    await Promise.all(refreshes);
  };
  const hear: Listener = (event) => views.get(event.sessionId.split('/', 1)[0])?.hear(event);
  const stop = await subscribe(line, clock, { type: 'inspection', address, hear, renewed });
  return () => {
    isStopped = true;
    stop();
  };
}
