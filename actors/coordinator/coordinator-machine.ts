import { assign, fromPromise, setup } from 'xstate';
import type { ChildFailed } from '../shared/host-context.ts';
import { inputOf } from '../shared/input.ts';
import type { Coordinator } from './coordinator.ts';

/** Every host has one. Standbys elect by claiming the mesh's journal, which fences whoever had it. */
export const coordinatorMachine = setup({
  types: {
    input: {} as { work: Coordinator },
    context: {} as { work: Coordinator },
    events: {} as { type: 'vacancy' | 'deposed' | 'stop' } | ChildFailed,
  },
  actors: { claim: fromPromise<void, Coordinator>(({ input }) => input.claim()) },
  actions: {
    lead: ({ context }) => context.work.lead(),
    standDown: ({ context }) => context.work.standDown(),
  },
}).createMachine({
  id: 'coordinator',
  context: {} as { work: Coordinator },
  entry: assign(({ event }) => inputOf(event)),
  initial: 'Standby',
  // A scope that fails is activated again on the next round.
  on: { stop: '.Stopped', 'xstate.error.actor.*': {} },
  states: {
    Standby: {
      initial: 'Listening',
      states: {
        Listening: { entry: 'standDown', on: { vacancy: 'Claiming' } },
        Claiming: {
          invoke: {
            src: 'claim',
            input: ({ context }) => context.work,
            onDone: '#coordinator.Leading',
            onError: 'Listening',
          },
          on: { deposed: 'Listening' },
        },
      },
    },
    Leading: { entry: 'lead', on: { deposed: 'Standby' } },
    Stopped: { type: 'final', entry: 'standDown' },
  },
});
