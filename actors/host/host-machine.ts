import { assign, setup } from 'xstate';
import type { ChildFailed } from '../shared/host-context.ts';
import { inputOf } from '../shared/input.ts';
import type { HostWork } from './host-work.ts';

/** Past this, a draining host commits what it still has and leaves the rest to failover. */
const handOverMs = 20_000;
/** A store that does not answer must not keep the process from ending. */
const releaseMs = 5000;

export type HostEvent =
  | { type: 'joined' | 'drain' | 'handedOver' | 'released' }
  | { type: 'storeLost' | 'gatewayFound' | 'storeBack' }
  | { type: 'refused'; reason: Error }
  | ChildFailed;

export const hostMachine = setup({
  types: {
    input: {} as { work: HostWork },
    context: {} as { work: HostWork; refusal: Error | null },
    events: {} as HostEvent,
  },
  actions: {
    join: ({ context }) => context.work.join(),
    serve: ({ context }) => context.work.serve(),
    withdraw: ({ context }) => context.work.withdraw(),
    closeGateway: ({ context }) => context.work.gateway.stop(),
    openGateway: ({ context }) => context.work.gateway.start(),
    rejoin: ({ context }) => context.work.rejoin(),
    sendClientsAway: ({ context }) => context.work.sendClientsAway(),
    release: ({ context }) => context.work.release(),
    close: ({ context }) => context.work.close(),
  },
}).createMachine({
  id: 'host',
  context: { refusal: null } as { work: HostWork; refusal: null },
  entry: assign(({ event }) => inputOf(event)),
  initial: 'Joining',
  // Whoever made a child starts it again.
  on: { 'xstate.error.actor.*': {} },
  states: {
    Joining: {
      entry: 'join',
      on: {
        joined: { target: 'Serving', actions: 'serve' },
        drain: 'Stopped',
        refused: { target: 'Stopped', actions: assign({ refusal: ({ event }) => event.reason }) },
      },
    },
    Serving: { on: { drain: 'Draining', storeLost: 'Withdrawn' } },
    /** The coordinator takes its containers, if another worker has the store. */
    Withdrawn: {
      entry: 'withdraw',
      initial: 'KeepingClients',
      on: { drain: 'Draining' },
      states: {
        KeepingClients: { on: { gatewayFound: 'Closed', storeBack: { target: '#host.Serving', actions: 'rejoin' } } },
        Closed: {
          entry: 'closeGateway',
          on: { storeBack: { target: '#host.Serving', actions: ['openGateway', 'rejoin'] } },
        },
      },
    },
    Draining: {
      initial: 'HandingOver',
      states: {
        HandingOver: {
          entry: 'sendClientsAway',
          on: { handedOver: 'Releasing' },
          after: { [handOverMs]: 'Releasing' },
        },
        Releasing: { entry: 'release', on: { released: '#host.Stopped' }, after: { [releaseMs]: '#host.Stopped' } },
      },
    },
    Stopped: { type: 'final', entry: 'close' },
  },
});
