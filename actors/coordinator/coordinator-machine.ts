import { assign, fromPromise, setup } from 'xstate';
import { Fenced } from '../../transport/store/journal.ts';
import type { ChildFailed } from '../shared/host-context.ts';
import { inputOf } from '../shared/input.ts';
import type { Coordinator } from './coordinator.ts';

/** Heartbeats that each standby gives those before it in line to take the lead. */
export const beatsPerRank = 3;
/** Heartbeats to wait after a failure that was not a rival's doing. */
export const beatsAfterFailure = 10;

interface Election {
  readonly work: Coordinator;
  /** For how many of this host's heartbeats nobody has led. It starts below zero after a failure. */
  readonly vacantBeats: number;
  readonly claimedAt: number;
}

export type CoordinatorEvent =
  /** Sent with each of this host's heartbeats while nobody leads or claims. `rank` is its place in line. */
  | { type: 'vacancy'; rank: number; now: number }
  | { type: 'lost'; error: unknown }
  | { type: 'filled' | 'deposed' | 'stop' };

const failureIn = (event: object): unknown =>
  'error' in event && !(event.error instanceof Fenced) ? event.error : undefined;

/** Every host has one. Standbys elect by claiming the mesh's journal, which fences whoever had it. */
export const coordinatorMachine = setup({
  types: {
    input: {} as Omit<Election, 'claimedAt'>,
    context: {} as Election,
    events: {} as CoordinatorEvent | ChildFailed,
  },
  actors: { claim: fromPromise<void, Coordinator>(({ input }) => input.claim()) },
  guards: {
    isFirstInLine: ({ context, event }) => event.type === 'vacancy' && context.vacantBeats >= event.rank * beatsPerRank,
    isCounting: ({ context }) => context.vacantBeats !== 0,
    hasFailed: ({ event }) => failureIn(event) !== undefined,
  },
  actions: {
    countBeat: assign({ vacantBeats: ({ context }) => context.vacantBeats + 1 }),
    resetCount: assign({ vacantBeats: 0 }),
    backOff: assign({ vacantBeats: -beatsAfterFailure }),
    noteClaim: assign(({ event }) => (event.type === 'vacancy' ? { claimedAt: event.now } : {})),
    report: ({ context, event }) => context.work.report(failureIn(event)),
    lead: ({ context }) => context.work.lead(),
    standDown: ({ context }) => context.work.standDown(),
  },
}).createMachine({
  id: 'coordinator',
  context: { claimedAt: 0 } as Election,
  entry: assign(({ event }) => inputOf(event)),
  initial: 'Standby',
  // A scope that fails is activated again on the next round.
  on: { stop: '.Stopped', 'xstate.error.actor.*': {} },
  states: {
    Standby: {
      initial: 'Listening',
      states: {
        Listening: {
          entry: 'standDown',
          on: {
            vacancy: [{ guard: 'isFirstInLine', target: 'Claiming' }, { actions: 'countBeat' }],
            filled: { guard: 'isCounting', actions: 'resetCount' },
          },
        },
        Claiming: {
          entry: ['resetCount', 'noteClaim'],
          invoke: {
            src: 'claim',
            input: ({ context }) => context.work,
            onDone: '#coordinator.Leading',
            onError: [{ guard: 'hasFailed', target: 'Listening', actions: ['backOff', 'report'] }, 'Listening'],
          },
          on: { deposed: 'Listening' },
        },
      },
    },
    Leading: {
      entry: 'lead',
      on: {
        deposed: 'Standby',
        lost: [{ guard: 'hasFailed', target: 'Standby', actions: ['backOff', 'report'] }, 'Standby'],
      },
    },
    Stopped: { type: 'final', entry: 'standDown' },
  },
});
