import { choose, SeamlineError } from '../../runtime/base/error.ts';
import { checkFields, checkList, checkName } from '../../runtime/base/value.ts';
import type { MeshEvent } from '../../runtime/schema/mesh-event.ts';
import { encode } from '../../transport/admin/encoding.ts';
import { adminSubjects } from '../../transport/admin/subjects.ts';
import { Inspector } from './inspector.ts';
import type { ObservedHost } from './observed-host.ts';
import { type EventType, eventTypes, type Interest } from './protocol.ts';

export const interestSeconds = 10;
const maxFilters = 64;

const knownTypes = new Map(eventTypes.map((type) => [type, type]));

export const checkEventType = (type: unknown): EventType => choose(knownTypes, type, 'a type of event');

export const checkPrefix = (address: unknown = ''): string => (address === '' ? '' : checkName(address, 'address'));

export function checkInterest(payload: unknown): Required<Interest> {
  const { types, address } = checkFields(payload, 'The payload', ['types', 'address']);
  return { types: checkList(types, 'types', 16).map(checkEventType), address: checkPrefix(address) };
}

/** Publishes one host's events for as long as scripts keep asking for them. While none does, it costs nothing. */
export class EventPublisher {
  readonly inspector: Inspector;
  /** The event types and the address prefixes that are wanted, each with the timer that ends it. */
  readonly #types = new Map<string, unknown>();
  readonly #filters = new Map<string, unknown>();

  constructor(private readonly node: ObservedHost) {
    this.inspector = new Inspector(node, (event) => this.#publish('inspection', event));
  }

  /** Gives the number of the latest inspection event. */
  renew({ types, address }: Required<Interest>): number {
    for (const type of types) {
      if (type !== 'inspection') this.#extend(this.#types, type);
      else if (this.#filters.size < maxFilters || this.#filters.has(address)) this.#extend(this.#filters, address);
      else throw new SeamlineError('LimitReached', `${maxFilters} different addresses are being inspected already.`);
    }
    this.#follow();
    return this.inspector.number;
  }

  tell(event: MeshEvent): void {
    if (this.#types.has(event.type)) this.#publish(event.type, event);
  }

  stop(): void {
    for (const wanted of [this.#types, this.#filters]) {
      for (const timer of wanted.values()) this.node.context.clock.clearTimeout(timer);
      wanted.clear();
    }
    this.#follow();
  }

  #extend(wanted: Map<string, unknown>, name: string): void {
    const { clock } = this.node.context;
    const lapse = (): void => {
      wanted.delete(name);
      this.#follow();
    };
    if (wanted.has(name)) clock.clearTimeout(wanted.get(name));
    wanted.set(name, clock.setTimeout(lapse, interestSeconds * 1000));
  }

  #follow(): void {
    this.inspector.follow([...this.#filters.keys()]);
  }

  #publish(type: EventType, event: object): void {
    this.node.context.bus.publish(adminSubjects.event(type), encode(event));
  }
}
