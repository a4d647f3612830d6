import { assign, fromPromise, setup } from 'xstate';
import type { ChildFailed } from '../shared/host-context.ts';
import { inputOf } from '../shared/input.ts';
import type { ContainerWork, DrainReason } from './container-work.ts';

/** If the old owner has not let go by then, the journal's fence takes the container from it. */
const yieldMs = 1000;
const contentRetryMs = 2000;
/** Long enough for the envelopes between an instance's containers to be committed and acknowledged. */
const settleMs = 2000;

export type ContainerEvent =
  | { type: 'yielded' | 'retire' | 'used' | 'settled' }
  | { type: 'drain'; reason: DrainReason }
  | { type: 'fenced'; reason?: DrainReason }
  /** With `Fenced`, or with an error that no retry here will mend. */
  | { type: 'lost'; error: unknown }
  | ChildFailed;

const step = (run: (work: ContainerWork) => Promise<void>) =>
  fromPromise<void, ContainerWork>(({ input }) => run(input));

const input = ({ context }: { context: { work: ContainerWork } }): ContainerWork => context.work;

const onError = [
  { guard: 'wasFenced', target: '#container.Fenced', actions: 'close' },
  { target: '#container.Failed', actions: 'close' },
] as const;

/** Runs the content loader until it succeeds, or until it is time to leave the container to another host. */
const loading = (onDone: string) =>
  ({
    initial: 'Loading',
    after: { content: { target: '#container.Failed', actions: ['giveUp', 'close'] } },
    states: {
      Loading: { invoke: { src: 'loadContent', input, onDone, onError: 'Failed' } },
      Failed: { after: { [contentRetryMs]: 'Loading' } },
    },
  }) as const;

export const containerMachine = setup({
  types: {
    input: {} as { work: ContainerWork },
    context: {} as { work: ContainerWork },
    events: {} as ContainerEvent,
  },
  actors: {
    preload: step((work) => work.preload()),
    claim: step((work) => work.claim()),
    loadContent: step((work) => work.loadContent()),
    restore: step((work) => work.restore()),
    release: step((work) => work.release()),
  },
  guards: {
    isPlannedMove: ({ context }) => context.work.isPlannedMove,
    isIdle: ({ context }) => context.work.isIdleInstance,
    wasFenced: ({ context, event }) => context.work.isFence('error' in event ? event.error : undefined),
  },
  actions: {
    listen: ({ context }) => context.work.listen(),
    askToYield: ({ context }) => context.work.askToYield(),
    start: ({ context }) => context.work.start(),
    noteReason: ({ context, event }) => context.work.noteReason(event.type === 'drain' ? event.reason : 'retire'),
    giveUp: ({ context }) => context.work.giveUp(),
    close: ({ context, event }) => context.work.close('error' in event ? event.error : undefined),
  },
  delays: { content: ({ context }) => context.work.contentLimitMs },
}).createMachine({
  id: 'container',
  context: {} as { work: ContainerWork },
  entry: [assign(({ event }) => inputOf(event)), 'listen'],
  initial: 'Claiming',
  // A link's state is part of its container's, so a link that fails is restored with it from the journal.
  on: { fenced: { target: '.Fenced', actions: 'close' }, lost: onError, 'xstate.error.actor.*': onError },
  states: {
    Claiming: {
      initial: 'Choosing',
      on: { drain: { target: 'Released', actions: ['noteReason', 'close'] } },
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
      on: { drain: { target: 'Released', actions: ['noteReason', 'close'] } },
      states: {
        Content: loading('#container.Restoring.Entities'),
        Entities: { invoke: { src: 'restore', input, onDone: '#container.Running', onError } },
      },
    },
    Running: {
      entry: 'start',
      initial: 'Stepping',
      on: { drain: { target: 'Draining', actions: 'noteReason' } },
      states: {
        Stepping: { on: { retire: { guard: 'isIdle', target: 'Settling' } } },
        /** Its instance is retiring: time stands still, and only mail moves. */
        Settling: {
          initial: 'Waiting',
          on: { used: 'Stepping' },
          states: {
            Waiting: { after: { [settleMs]: 'Quiet' } },
            Quiet: { on: { settled: { target: '#container.Draining', actions: 'noteReason' } } },
          },
        },
      },
    },
    Draining: { invoke: { src: 'release', input, onDone: { target: 'Released', actions: 'close' }, onError } },
    Released: { type: 'final' },
    Fenced: { type: 'final' },
    Failed: { type: 'final' },
  },
});
