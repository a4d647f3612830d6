import { type AnyActor, type AnyMachineSnapshot, type InspectionEvent as XStateEvent, StateMachine } from 'xstate';
import type { ObservedHost } from './observed-host.ts';
import type { ActorEvent, ActorList, InspectionEvent } from './protocol.ts';
import { definitionOf, redactEvent, redactState } from './redact.ts';

/** The version of `@statelyai/inspect` whose protocol this is. Its receivers drop events that have none. */
const protocolVersion = '0.7.2';
const maxListedActors = 2000;
/** Past this a host drops events, and its watchers see the gap and fetch its actors again. */
const maxEventsPerSecond = 5000;

/** Turns what one host's machines do into inspection events. */
export class Inspector {
  /** Of the latest event. */
  number = 0;
  #prefixes: readonly string[] = [];
  #subscription: { unsubscribe(): void } | undefined;
  #introduced = new WeakSet<object>();
  #second = { start: 0, count: 0 };

  constructor(
    private readonly node: ObservedHost,
    private readonly send: (event: InspectionEvent) => void,
  ) {}

  /** Follows the actors whose addresses start with any of these. With none, XState has no observer to call. */
  follow(prefixes: readonly string[]): void {
    const { work } = this.node;
    if (prefixes.length === 0) {
      this.#subscription?.unsubscribe();
      this.#subscription = undefined;
    } else if (!this.#subscription) {
      this.#introduced = new WeakSet(work.actors);
      // It stands for whatever happened unobserved, so a watcher whose interest lapsed sees a gap.
      this.number++;
      this.#subscription = work.actor.system.inspect((event) => this.#hear(event));
    }
    this.#prefixes = prefixes;
  }

  list(prefix: string): ActorList {
    const found = (this.node.work.actors as AnyActor[]).filter(({ id }) => id.startsWith(prefix));
    const actors = found.slice(0, maxListedActors).map((actor) => this.#introduce(actor));
    return { number: this.number, actors, omitted: found.length - actors.length };
  }

  #hear(heard: XStateEvent): void {
    if (heard.type !== '@xstate.event' && heard.type !== '@xstate.snapshot') return;
    const actor = heard.actorRef as AnyActor;
    // Invoked promises are steps of their machines, whose diagrams show them.
    if (!(actor.logic instanceof StateMachine)) return;
    // XState tells of an actor before it has a state, so it is introduced with its first event instead.
    const isNew = !this.#introduced.has(actor);
    if (isNew) this.#introduced.add(actor);
    if (!this.#prefixes.some((prefix) => actor.id.startsWith(prefix))) return;
    if (isNew && this.#count()) this.send(this.#introduce(actor));
    if (!this.#count()) return;
    const told = { ...this.#envelope(actor), event: redactEvent(heard.event) };
    if (heard.type === '@xstate.event')
      this.send({ ...told, type: heard.type, sourceId: heard.sourceRef && this.#idOf(heard.sourceRef) });
    else this.send({ ...told, type: heard.type, snapshot: redactState(heard.snapshot as AnyMachineSnapshot) });
  }

  /** Takes the next number, and says whether its event may be sent. */
  #count(): boolean {
    const now = this.node.context.clock.now();
    if (now - this.#second.start >= 1000) this.#second = { start: now, count: 0 };
    this.number++;
    return ++this.#second.count <= maxEventsPerSecond;
  }

  #introduce(actor: AnyActor): ActorEvent {
    return {
      ...this.#envelope(actor),
      type: '@xstate.actor',
      name: actor.id,
      parentId: actor._parent && this.#idOf(actor._parent),
      definition: definitionOf(actor.logic),
      snapshot: redactState(actor.getSnapshot()),
    };
  }

  #envelope(actor: AnyActor): Omit<ActorEvent, 'type' | 'name' | 'parentId' | 'definition' | 'snapshot'> {
    const { context, work, name } = this.node;
    const sessionId = this.#idOf(actor);
    return {
      sessionId,
      rootId: this.#idOf(work.actor),
      id: `${sessionId}/${this.number}`,
      createdAt: String(Math.round(context.time.now())),
      _version: protocolVersion,
      host: name,
      address: actor.id,
      number: this.number,
    };
  }

  /** XState's own ids collide between processes. */
  #idOf({ sessionId }: { sessionId: string }): string {
    return `${this.node.context.id}/${sessionId}`;
  }
}
