import { assign, setup } from 'xstate';
import type { ChildFailed } from '../shared/host-context.ts';
import { inputOf } from '../shared/input.ts';
import type { HostWork } from './host-work.ts';

/** Past this, a draining host commits what it still has and leaves the rest to failover. */
const handOverMs = 20_000;
/** A store that does not answer must not keep the process from ending. */
const releaseMs = 5000;
/** In heartbeats: 10 s, which is longer than a NATS election. */
const strandedBeats = 50;

export type HostEvent =
  | { type: 'joined' | 'drain' | 'handedOver' | 'released' | 'close' }
  | { type: 'otherRelease' | 'fits' | 'turnCame' }
  | { type: 'storeLost' | 'gatewayFound' | 'storeBack' | 'reconnected' }
  | { type: 'cutOff'; beats: number }
  | { type: 'refused'; reason: Error }
  | ChildFailed;

const beatsIn = (event: HostEvent): number => (event.type === 'cutOff' ? event.beats : 0);

export const hostMachine = setup({
  types: {
    input: {} as { work: HostWork },
    context: {} as { work: HostWork; refusal: Error | null; cutOffBeats: number },
    events: {} as HostEvent,
  },
  guards: { isCutOffTooLong: ({ context, event }) => context.cutOffBeats + beatsIn(event) >= strandedBeats },
  actions: {
    countCutOff: assign({ cutOffBeats: ({ context, event }) => context.cutOffBeats + beatsIn(event) }),
    setCutOff: ({ context }) => context.work.gateway.setCutOff(true),
    clearCutOff: ({ context }) => context.work.gateway.setCutOff(false),
    join: ({ context }) => context.work.join(),
    standBy: ({ context }) => context.work.patch.standBy(),
    endStandby: ({ context }) => context.work.patch.endStandby(),
    keepRefusal: assign(({ event }) => (event.type === 'refused' ? { refusal: event.reason } : {})),
    serve: ({ context }) => context.work.serve(),
    withdraw: ({ context }) =>
      context.work.announce(
        'This host has lost the store and others have not, so it leaves its work to them until it is back.',
      ),
    giveUp: ({ context }) =>
      context.work.announce('This host has lost the store and others have not, so it stops with no last commit.'),
    closeGateway: ({ context }) => context.work.gateway.stop(),
    openGateway: ({ context }) => context.work.gateway.start(),
    rejoin: ({ context }) => context.work.announce('This host has the store again, and takes work again.'),
    sendClientsAway: ({ context }) => context.work.sendClientsAway(),
    release: ({ context }) => context.work.reconciler.releaseAll(),
    stop: ({ context }) => context.work.stop(),
  },
}).createMachine({
  id: 'host',
  context: { refusal: null, cutOffBeats: 0 } as { work: HostWork; refusal: null; cutOffBeats: number },
  entry: [assign(({ event }) => inputOf(event)), 'join'],
  initial: 'Joining',
  on: {
    close: '.Stopped',
    // A host that is cut off cannot tell whether the others are gone, so it keeps its containers and its state.
    cutOff: [{ guard: 'isCutOffTooLong', actions: ['countCutOff', 'setCutOff'] }, { actions: 'countCutOff' }],
    reconnected: { actions: [assign({ cutOffBeats: 0 }), 'clearCutOff'] },
    // Whoever made a child starts it again.
    'xstate.error.actor.*': {},
  },
  states: {
    Joining: {
      on: {
        joined: { target: 'Serving', actions: 'serve' },
        drain: 'Stopped',
        refused: { target: 'Stopped', actions: 'keepRefusal' },
        otherRelease: 'Standby',
      },
    },
    /** The mesh runs another release. This host simulates nothing, and passes players and asks on to it. */
    Standby: {
      entry: 'standBy',
      initial: 'Trying',
      on: {
        turnCame: { target: 'Joining', actions: 'endStandby' },
        drain: 'Stopped',
        refused: { target: 'Stopped', actions: 'keepRefusal' },
      },
      states: { Trying: { on: { fits: 'Ready' } }, Ready: {} },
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
      on: { storeLost: { target: 'Stopped', actions: 'giveUp' } },
      states: {
        HandingOver: {
          entry: 'sendClientsAway',
          on: { handedOver: 'Releasing' },
          after: { [handOverMs]: 'Releasing' },
        },
        Releasing: { entry: 'release', on: { released: '#host.Stopped' }, after: { [releaseMs]: '#host.Stopped' } },
      },
    },
    Stopped: { type: 'final', entry: 'stop' },
  },
});
