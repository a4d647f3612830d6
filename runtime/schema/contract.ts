import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Quat, Vec3 } from '../math/vector.ts';
import type { Schema } from './validate.ts';

// The types that a world's declaration gives to everything else. None of this exists at run time.

/** An id carries its kind. In zod: `z.templateLiteral(['pet:', z.string()])`. */
export type Id<K extends string = string> = `${K}:${string}`;

export type Frozen<T> = T extends object ? { readonly [P in keyof T]: Frozen<T[P]> } : T;
/** A section of state: its fields can be assigned, and what is inside them cannot. */
export type Assignable<T> = { -readonly [P in keyof T]: Frozen<T[P]> };
export type In<S> = S extends Schema ? Frozen<StandardSchemaV1.InferInput<S>> : undefined;
export type Out<S> = S extends Schema ? Frozen<StandardSchemaV1.InferOutput<S>> : undefined;
export type Names<T> = keyof T & string;
/** The payload can be left out where nothing is required. */
export type PayloadArgument<T> = undefined extends T ? [payload?: T] : [payload: T];
/** The field can be left out where an empty object would do. */
export type Field<N extends string, T> = Record<never, never> extends T ? { [P in N]?: T } : { [P in N]: T };

export type NoState = StandardSchemaV1<Record<never, never>>;
export type AnyClaims = StandardSchemaV1<Readonly<Record<string, unknown>>>;
export type Schemas = Readonly<Record<string, Schema>>;
/** A schema alone is short for `{ payload }`. */
export type Calls = Readonly<
  Record<
    string,
    | Schema
    | {
        readonly payload?: Schema;
        readonly reply?: Schema;
        /** Only for a message: it is not kept for a pawn or a companion that is logged out. */
        readonly offline?: 'drop';
      }
  >
>;
export type PayloadOf<C> = C extends Schema ? C : C extends { readonly payload: infer S } ? S : undefined;
export type ReplyOf<C> = C extends { readonly reply: infer S } ? S : undefined;

export interface Kind<
  State = Schema,
  OwnerState = Schema,
  ServerState = Schema,
  Input = Schema | undefined,
  Commands = Calls,
  Messages = Calls,
  Events = Schemas,
  Keyed = boolean,
> {
  readonly state: State;
  readonly ownerState: OwnerState;
  readonly serverState: ServerState;
  readonly input: Input;
  readonly commands: Commands;
  readonly messages: Messages;
  readonly events: Events;
  readonly keyed: Keyed;
}

export interface Contract {
  readonly kinds: Readonly<Record<string, Kind>>;
  readonly pawn: string;
  readonly container: string;
  readonly portal: string;
  readonly runtimePortal: string;
  readonly template: string;
  readonly instancePart: { readonly scopeKey: string; readonly part: string };
  readonly claims: Schema;
  readonly events: Schemas;
  readonly tasks: Calls;
}

export type KindName<W extends Contract> = Names<W['kinds']>;
/** The kinds that have a position. */
export type Placed<W extends Contract> = {
  [K in KindName<W>]: W['kinds'][K]['keyed'] extends true ? never : K;
}[KindName<W>];
export type KeyedName<W extends Contract> = Exclude<KindName<W>, Placed<W>>;
export type PawnName<W extends Contract> = W['pawn'] & KindName<W>;
export type KindIn<W extends Contract, I> = I extends `${infer K extends KindName<W>}:${string}` ? K : never;
/** An authored id, that of a container made at run time, or "" for what lies outside them all. */
export type ContainerId<W extends Contract> = W['container'] | `rt_${string}` | '';
export type PortalAddress<W extends Contract> = `portal/${string}/${W['portal'] | `${W['runtimePortal']}:${string}`}`;
/** One of the world's `runtimePortals`, alone or with any text that tells it from others in its container. */
export type RuntimePortalId<W extends Contract> = W['runtimePortal'] | `${W['runtimePortal']}:${string}`;
export type InstanceKey<W extends Contract> = `${W['template']}/${string}`;

/** One container of an instance. With `afresh`, an instance that was discarded starts again. */
export type InstancePart<W extends Contract> = W['instancePart'] & { readonly afresh?: boolean };
/** What `authenticate` gives. */
export type Identity<W extends Contract> = { identity: string } & Field<'claims', In<W['claims']>>;

/** A new entity. */
export type Init<K extends Kind> = {
  position?: Vec3;
  velocity?: Vec3;
  rotation?: Quat;
  party?: string | null;
} & Field<'state', In<K['state']>> &
  Field<'ownerState', In<K['ownerState']>> &
  Field<'serverState', In<K['serverState']>>;

/** Any other entity, local or ghost. It is read-only, so that no code can come to depend on placement. */
export interface Other<W extends Contract, K extends KindName<W>> {
  readonly id: Id<K>;
  readonly kind: K;
  /** In the scope's frame. */
  readonly position: Vec3;
  readonly velocity: Vec3;
  readonly rotation: Quat;
  readonly state: Out<W['kinds'][K]['state']>;
}

/** A keyed entity, as others see it. */
export type KeyedOther<W extends Contract, K extends KindName<W>> = Pick<Other<W, K>, 'id' | 'kind' | 'state'>;
