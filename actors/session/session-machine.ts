import { assign, fromPromise, setup } from 'xstate';
import { inputOf } from '../shared/input.ts';
import type { SessionWork } from './session-work.ts';

export type SessionEvent =
  | { type: 'connected' | 'disconnected' | 'loggedIn' | 'embodied' | 'logout' | 'returned' | 'idle' | 'drain' }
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
  actors: { claim: step((work) => work.claim()), flush: step((work) => work.flush()) },
  guards: {
    hasLogin: ({ context }) => context.work.hasLogin,
    isPawnHere: ({ context }) => context.work.isPawnHere,
  },
  actions: {
    logIn: ({ context }) => context.work.logIn(),
    place: ({ context }) => context.work.place(),
    welcome: ({ context }) => context.work.welcome(),
    dismiss: ({ context }) => context.work.dismiss(),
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
    drain: '.Closing',
    fenced: { target: '.Closed', actions: 'close' },
    lost: { target: '.Closed', actions: 'close' },
  },
  states: {
    Joining: {
      initial: 'Claiming',
      states: {
        Claiming: {
          invoke: {
            src: 'claim',
            input,
            onDone: [{ guard: 'hasLogin', target: 'LoggingIn' }, '#session.Offline'],
            onError: { target: '#session.Closed', actions: 'close' },
          },
          on: { connected: {} },
        },
        LoggingIn: {
          entry: 'logIn',
          on: { loggedIn: 'Placing', disconnected: 'Abandoned', connected: { target: 'LoggingIn', reenter: true } },
        },
        Placing: {
          entry: 'place',
          on: { embodied: '#session.Playing', disconnected: 'Abandoned', logout: '#session.Leaving' },
        },
        Abandoned: { always: [{ guard: 'isPawnHere', target: '#session.Offline' }, '#session.Reconnecting'] },
      },
    },
    Playing: {
      entry: 'welcome',
      // A pawn that comes home under a player who is still here was evicted, or given up on, and goes back in.
      on: { disconnected: 'Reconnecting', logout: 'Leaving', returned: 'Joining.Placing' },
    },
    Reconnecting: { on: { returned: 'Offline' }, after: { reconnect: 'Leaving' } },
    Leaving: { always: { guard: 'isPawnHere', target: 'Offline' }, on: { returned: 'Offline' } },
    Offline: { entry: 'dismiss', on: { idle: { target: 'Closed', actions: 'close' } } },
    Closing: {
      invoke: { src: 'flush', input, onDone: { target: 'Closed', actions: 'close' } },
      on: { connected: {}, drain: {} },
    },
    /** No longer on this host. Its journal has all that it was. */
    Closed: { type: 'final' },
  },
});
