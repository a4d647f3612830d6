import { assign, fromPromise, setup } from 'xstate';
import { Fenced } from '../../transport/store/journal.ts';
import type { ChildFailed } from '../shared/host-context.ts';
import { inputOf } from '../shared/input.ts';
import type { ContainerWork } from './container-work.ts';

/** If the old owner has not let go by then, the journal's fence takes the container from it. */
const yieldMs = 1000;
const contentRetryMs = 2000;
/** Long enough for the envelopes between an instance's containers to be committed and acknowledged. */
const settleMs = 2000;

export type DrainReason = 'move' | 'stop' | 'unload' | 'retire';

/** Why a container stops. With neither field, it was fenced by news of a higher epoch. */
export interface Outcome {
  /** `stuck` means that its content did not load in time. */
  readonly reason?: DrainReason | 'stuck';
  readonly error?: unknown;
}

type Context = Outcome & { readonly work: ContainerWork };

export type ContainerEvent =
  | { type: 'yielded' | 'retire' | 'used' | 'settled' }
  | { type: 'drain'; reason: DrainReason }
  | { type: 'fenced'; reason?: DrainReason }
  /** With `Fenced`, or with an error that no retry here will mend. */
  | { type: 'lost'; error: unknown }
  | ChildFailed;

const step = (run: (context: Context) => Promise<void>) => fromPromise<void, Context>(({ input }) => run(input));
const input = ({ context }: { context: Context }): Context => context;

const onError = [
  { guard: 'wasFenced', target: '#container.Fenced', actions: 'keepError' },
  { target: '#container.Failed', actions: 'keepError' },
] as const;

/** Runs the content loader until it succeeds, or until it is time to leave the container to another host. */
const loading = (onDone: string) =>
  ({
    initial: 'Loading',
    after: { content: { target: '#container.Failed', actions: ['markStuck', 'giveUp'] } },
    states: {
      Loading: { invoke: { src: 'loadContent', input, onDone, onError: 'Failed' } },
      Failed: { after: { [contentRetryMs]: 'Loading' } },
    },
  }) as const;

export const containerMachine = setup({
  types: {
    input: {} as { work: ContainerWork },
    context: {} as Context,
    events: {} as ContainerEvent,
  },
  actors: {
    preload: step(({ work }) => work.preload()),
    claim: step(({ work }) => work.claim()),
    loadContent: step(({ work }) => work.loadContent()),
    restore: step(({ work }) => work.restore()),
    release: step(({ work, reason }) => work.release(reason === 'retire')),
  },
  guards: {
    isPlannedMove: ({ context }) => context.work.isPlannedMove,
    isIdle: ({ context }) => context.work.isIdleInstance,
    wasFenced: ({ event }) => 'error' in event && event.error instanceof Fenced,
  },
  actions: {
    listen: ({ context }) => context.work.listen(),
    askToYield: ({ context }) => context.work.askToYield(),
    start: ({ context }) => context.work.start(),
    keepReason: assign({ reason: ({ event }) => (event.type === 'drain' ? event.reason : 'retire') }),
    keepError: assign({ error: ({ event }) => ('error' in event ? event.error : undefined) }),
    markStuck: assign({ reason: 'stuck' }),
    giveUp: ({ context }) => context.work.giveUp(),
    close: ({ context }) => context.work.close(context),
  },
  delays: { content: ({ context }) => context.work.contentLimitMs },
}).createMachine({
  id: 'container',
  context: {} as Context,
  entry: [assign(({ event }) => inputOf(event)), 'listen'],
  initial: 'Claiming',
  // A link's state is part of its container's, so a link that fails is restored with it from the journal.
  on: { fenced: '.Fenced', lost: onError, 'xstate.error.actor.*': onError },
  states: {
    Claiming: {
      initial: 'Choosing',
      on: { drain: { target: 'Released', actions: 'keepReason' } },
      states: {
        Choosing: { always: [{ guard: 'isPlannedMove', target: 'Preloading' }, 'Appending'] },
        Preloading: {
          initial: 'Journal',
          states: {
            Journal: { invoke: { src: 'preload', input, onDone: 'Content', onError } },
            Content: loading('#container.Claiming.AwaitingRelease'),
          },
        },
        AwaitingRelease: { entry: 'askToYield', on: { yielded: 'Appending' }, after: { [yieldMs]: 'Appending' } },
        Appending: { invoke: { src: 'claim', input, onDone: '#container.Restoring', onError } },
      },
    },
    Restoring: {
      initial: 'Content',
      on: { drain: { target: 'Released', actions: 'keepReason' } },
      states: {
        Content: loading('#container.Restoring.Entities'),
        Entities: { invoke: { src: 'restore', input, onDone: '#container.Running', onError } },
      },
    },
    Running: {
      entry: 'start',
      initial: 'Stepping',
      on: { drain: { target: 'Draining', actions: 'keepReason' } },
      states: {
        Stepping: { on: { retire: { guard: 'isIdle', target: 'Settling' } } },
        /** Its instance is retiring: time stands still, and only mail moves. */
        Settling: {
          initial: 'Waiting',
          on: { used: 'Stepping' },
          states: {
            Waiting: { after: { [settleMs]: 'Quiet' } },
            Quiet: { on: { settled: { target: '#container.Draining', actions: 'keepReason' } } },
          },
        },
      },
    },
    Draining: { invoke: { src: 'release', input, onDone: 'Released', onError } },
    Released: { type: 'final', entry: 'close' },
    Fenced: { type: 'final', entry: 'close' },
    Failed: { type: 'final', entry: 'close' },
  },
});
