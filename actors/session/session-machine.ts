import { assign, fromPromise, setup } from 'xstate';
import { inputOf } from '../shared/input.ts';
import type { SessionWork } from './session-work.ts';

export type SessionEvent =
  | { type: 'connected' | 'disconnected' | 'loggedIn' | 'embodied' | 'logout' | 'returned' | 'idle' | 'drain' }
  | { type: 'erase' | 'spared' | 'parted' }
  | { type: 'fenced'; byLogin: boolean }
  | { type: 'lost'; error: unknown };

const step = (run: (work: SessionWork) => Promise<void>) => fromPromise<void, SessionWork>(({ input }) => run(input));
const input = ({ context }: { context: { work: SessionWork } }): SessionWork => context.work;

/** One player, on the host that their newest login came to. */
export const sessionMachine = setup({
  types: {
    input: {} as { work: SessionWork },
    context: {} as { work: SessionWork },
    events: {} as SessionEvent,
  },
  actors: {
    claim: step((work) => work.claim()),
    flush: step((work) => work.flush()),
    remove: step((work) => work.remove()),
  },
  guards: {
    hasLogin: ({ context }) => context.work.hasLogin,
    isErasing: ({ context }) => context.work.isErasing,
    isPawnHere: ({ context }) => context.work.isPawnHere,
  },
  actions: {
    logIn: ({ context }) => context.work.logIn(),
    startPlacing: ({ context }) => context.work.startPlacing(),
    welcome: ({ context }) => context.work.welcome(),
    startLeaving: ({ context }) => context.work.startLeaving(),
    startLingering: ({ context }) => context.work.startLingering(),
    startErasing: ({ context }) => context.work.startErasing(),
    endActivity: ({ context }) => context.work.endActivity(),
    close: ({ context, event }) => context.work.close(event),
  },
  delays: { reconnect: ({ context }) => context.work.reconnectMs },
}).createMachine({
  id: 'session',
  context: {} as { work: SessionWork },
  entry: assign(({ event }) => inputOf(event)),
  initial: 'Joining',
  on: {
    connected: '.Joining.LoggingIn',
    erase: '.Erasing',
    drain: '.Closing',
    fenced: '.Closed',
    lost: '.Closed',
  },
  states: {
    Joining: {
      initial: 'Claiming',
      states: {
        Claiming: {
          invoke: {
            src: 'claim',
            input,
            onDone: [
              { guard: 'isErasing', target: '#session.Erasing' },
              { guard: 'hasLogin', target: 'LoggingIn' },
              '#session.Offline',
            ],
            onError: '#session.Closed',
          },
          on: { connected: {}, erase: {} },
        },
        LoggingIn: {
          entry: 'logIn',
          on: { loggedIn: 'Placing', disconnected: 'Abandoned', connected: { target: 'LoggingIn', reenter: true } },
        },
        Placing: {
          entry: 'startPlacing',
          exit: 'endActivity',
          on: { embodied: '#session.Playing', disconnected: 'Abandoned', logout: '#session.Leaving' },
        },
        Abandoned: { always: [{ guard: 'isPawnHere', target: '#session.Offline' }, '#session.Reconnecting'] },
      },
    },
    Playing: {
      entry: 'welcome',
      // A pawn that returns to the session while its player is connected was evicted, or given up on, and goes back in.
      on: { disconnected: 'Reconnecting', logout: 'Leaving', returned: 'Joining.Placing' },
    },
    Reconnecting: { on: { returned: 'Offline' }, after: { reconnect: 'Leaving' } },
    Leaving: {
      entry: 'startLeaving',
      exit: 'endActivity',
      always: { guard: 'isPawnHere', target: 'Offline' },
      on: { returned: 'Offline' },
    },
    Offline: { entry: 'startLingering', exit: 'endActivity', on: { idle: 'Closed', parted: 'Erasing.Removing' } },
    /** A login that comes meanwhile waits, and then starts afresh in a new session. */
    Erasing: {
      initial: 'Tidying',
      on: { connected: {}, erase: {} },
      states: {
        Tidying: {
          entry: 'startErasing',
          exit: 'endActivity',
          on: {
            parted: 'Removing',
            spared: [{ guard: 'hasLogin', target: '#session.Joining.LoggingIn' }, '#session.Offline'],
          },
        },
        Removing: {
          invoke: { src: 'remove', input, onDone: '#session.Closed', onError: '#session.Closed' },
          on: { drain: {} },
        },
      },
    },
    Closing: {
      invoke: { src: 'flush', input, onDone: 'Closed' },
      on: { connected: {}, erase: {}, drain: {} },
    },
    /** No longer on this host. Its state is all in its journal. */
    Closed: { type: 'final', entry: 'close' },
  },
});
