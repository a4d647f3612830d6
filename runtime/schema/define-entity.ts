import type { Calls, Kind, NoState, Out, Schemas } from './contract.ts';
import type { Body } from './model.ts';
import type { BodySpec, InteriorSpec } from './physics-spec.ts';
import type { Priority } from './relevance.ts';
import type { Schema } from './validate.ts';

type Nothing = Record<never, never>;
type NoDots<T> = { [N in keyof T & `${string}.${string}`]: 'A name with a dot is reserved for built-in messages' };

/** Declares a kind of entity. `defineWorld` gives it its name, and checks it. */
export function defineEntity<
  State extends Schema = NoState,
  OwnerState extends Schema = NoState,
  ServerState extends Schema = NoState,
  Input extends Schema | undefined = undefined,
  Commands extends Calls = Nothing,
  Messages extends Calls = Nothing,
  Events extends Schemas = Nothing,
  Keyed extends boolean = false,
>(spec: {
  /** Goes to everyone who sees the entity. */
  state?: State;
  /** Goes to its player alone. */
  ownerState?: OwnerState;
  /** Goes to no client. */
  serverState?: ServerState;
  /** What its player holds down. The latest stays in force until the next. A carrier has its driver's. */
  input?: Input;
  /** Turns input into motion, each tick. Browsers load it too, so it holds no secrets. */
  move?(body: Body, input: Out<Input>, state: Out<State>, dt: number): undefined;
  /** From its player: each is applied once, in order. */
  commands?: Commands;
  /** From entities, timers and scripts, never from a client. */
  messages?: Messages & NoDots<Messages>;
  /** To clients. */
  events?: Events;
  /** It has no position, and `<kind>:<key>` comes to life on its first message. */
  keyed?: Keyed;
  /** Gives it a table that SQL can query. `index` names the fields that queries filter or sort by. */
  search?: boolean | { readonly index?: readonly string[] };
  /** Its shape, for physics and queries. */
  body?: BodySpec<NoInfer<Out<State>>>;
  /** Makes it a carrier, in which others can `ride`. */
  interior?: InteriorSpec;
  priority?: Priority;
  /** Its motion is sent at most once in this many ticks. */
  updateInterval?: number;
  /** Everyone in its scope holds it, at any distance. */
  alwaysRelevant?: boolean;
  /** It is seen from this many metres, in place of the world's `interest.viewRadius`. */
  viewRadius?: number;
  /** Raise it, and add a migration, when stored state would no longer fit. */
  version?: number;
}): NoInfer<Kind<State, OwnerState, ServerState, Input, Commands, Messages, Events, Keyed>> {
  return spec as never;
}
