import { assign, setup } from 'xstate';
import { inputOf } from '../shared/input.ts';

/** How an instance's containers stand. */
export interface ScopeCheck {
  /** Every one is running. */
  readonly up: boolean;
  /** Every one that is loaded has gone unused for the world's `unloadSeconds`. */
  readonly idle: boolean;
  readonly loaded: number;
}

export interface ScopeWork {
  grantLeases(): void;
  orderRetirement(): void;
  toJSON(): object;
}

export type ScopeEvent = { type: 'activate' | 'abandon' } | ({ type: 'checked' } & ScopeCheck);

/** One instance. Its containers load together and retire together. */
export const scopeMachine = setup({
  types: {
    input: {} as { work: ScopeWork },
    context: {} as { work: ScopeWork },
    events: {} as ScopeEvent,
  },
  guards: {
    isUp: ({ event }) => event.type === 'checked' && event.up,
    isDown: ({ event }) => event.type === 'checked' && !event.up,
    isIdle: ({ event }) => event.type === 'checked' && event.idle && event.loaded > 0,
    isInUse: ({ event }) => event.type === 'checked' && !event.idle,
    isUnloaded: ({ event }) => event.type === 'checked' && event.loaded === 0,
  },
  actions: {
    grantLeases: ({ context }) => context.work.grantLeases(),
    orderRetirement: ({ context }) => context.work.orderRetirement(),
  },
}).createMachine({
  id: 'scope',
  context: {} as { work: ScopeWork },
  entry: assign(({ event }) => inputOf(event)),
  initial: 'Activating',
  on: { abandon: '.Abandoned' },
  states: {
    Activating: {
      entry: 'grantLeases',
      on: {
        checked: [{ guard: 'isUp', target: 'Active' }, { actions: 'grantLeases' }],
        activate: { actions: 'grantLeases' },
      },
    },
    Active: {
      on: {
        checked: [
          { guard: 'isDown', target: 'Activating' },
          { guard: 'isIdle', target: 'Retiring' },
        ],
        activate: { actions: 'grantLeases' },
      },
    },
    Retiring: {
      entry: 'orderRetirement',
      on: {
        activate: 'Activating',
        checked: [
          { guard: 'isUnloaded', target: 'Retired' },
          { guard: 'isInUse', target: 'Activating' },
          { actions: 'orderRetirement' },
        ],
      },
    },
    /** It has no actor from here until it is next activated. */
    Retired: { type: 'final' },
    /** It was discarded, or its coordinator has stood down. */
    Abandoned: { type: 'final' },
  },
});
