import { assign, setup } from 'xstate';
import { closeTimeoutSeconds } from '../../runtime/schema/portal-constants.ts';
import type { PortalWait, Readiness } from '../../runtime/schema/portal-link.ts';
import type { LinkEvent, LinkSetup } from '../../runtime/systems/portals/live-link.ts';
import { inputOf } from '../shared/input.ts';

/** A link that has been preparing this long says so in its error, and goes on waiting. */
const overdueSeconds = 10;
/** A far side that is away for less than this, as in a planned move, does not take an open link back to Preparing. */
const graceMs = 1000;

export type LinkInput = Pick<LinkSetup, 'party' | 'closeHoldSeconds' | 'initial'>;

const hints: Partial<Record<PortalWait, string>> = {
  FarWorkerContent: 'loadContent has not ended on the host',
  ClientWarming: "loadContent has not ended on a member's client",
  FarScopeRetired: 'the far scope is not active, and a portal with a fixed far side never activates it',
};

const overdue = (wait: PortalWait | null): string =>
  `Not open after ${overdueSeconds} s: ${hints[wait!] ?? `it is waiting for ${wait}`}.`;

/** A check that leaves the link in its state still changes what it shows. */
const stay = (isLate: boolean) => ({ actions: { type: 'keepReadiness', params: { isLate } } }) as const;

/** One party's link at one portal. */
export const linkMachine = setup({
  types: {
    input: {} as LinkInput,
    context: {} as LinkInput & Readiness,
    events: {} as LinkEvent | { type: 'abandon' },
  },
  guards: {
    startsOpen: ({ context }) => context.initial === 'Open',
    startsClosing: ({ context }) => context.initial === 'Closing',
    isReady: ({ event }) => event.type === 'checked' && event.wait === null,
    isFarReady: ({ event }) => event.type === 'checked' && event.far,
    isFarAway: ({ event }) => event.type === 'checked' && !event.far,
    isBandEmpty: ({ event }) => event.type === 'band' && !event.occupied,
    hasHold: ({ context }) => context.closeHoldSeconds > 0,
  },
  actions: {
    wait: assign((_, params: Pick<Readiness, 'wait' | 'progress'>) => ({ ...params, error: null })),
    keepReadiness: assign(({ event }, { isLate }: { isLate: boolean }) => {
      if (event.type !== 'checked') return {};
      const { wait, progress, error } = event;
      return { wait, progress, error: error ?? (isLate ? overdue(wait) : null) };
    }),
  },
  delays: { hold: ({ context }) => context.closeHoldSeconds * 1000 },
}).createMachine({
  id: 'link',
  context: { party: '', closeHoldSeconds: 0, initial: 'Preparing', wait: null, progress: 0, error: null },
  entry: assign(({ event }) => inputOf(event)),
  initial: 'Starting',
  on: { abandon: '.Abandoned' },
  states: {
    /** A link that a new owner takes over starts where the last left it. */
    Starting: {
      always: [{ guard: 'startsOpen', target: 'Open' }, { guard: 'startsClosing', target: 'Closing' }, 'Preparing'],
    },
    Preparing: {
      entry: { type: 'wait', params: { wait: 'FarScopeActivating', progress: 0 } },
      initial: 'OnTime',
      on: { close: 'Closed' },
      states: {
        OnTime: {
          on: { checked: [{ guard: 'isReady', target: '#link.Open' }, stay(false)] },
          after: { [overdueSeconds * 1000]: 'Overdue' },
        },
        Overdue: { on: { checked: [{ guard: 'isReady', target: '#link.Open' }, stay(true)] } },
      },
    },
    Open: {
      entry: { type: 'wait', params: { wait: null, progress: 1 } },
      initial: 'Steady',
      on: { close: 'Closing' },
      states: {
        /** A member who comes late warms, and shows in the wait, while the link stays open for the others. */
        Steady: { on: { checked: [{ guard: 'isFarAway', target: 'FarSideAway' }, stay(false)] } },
        FarSideAway: {
          on: { checked: { guard: 'isFarReady', target: 'Steady' } },
          after: { [graceMs]: '#link.Preparing' },
        },
      },
    },
    Closing: {
      initial: 'Choosing',
      on: { open: 'Preparing' },
      after: { [closeTimeoutSeconds * 1000]: 'Closed' },
      states: {
        Choosing: { always: [{ guard: 'hasHold', target: 'Holding' }, 'Emptying'] },
        Holding: { entry: { type: 'wait', params: { wait: 'CloseHold', progress: 1 } }, after: { hold: 'Emptying' } },
        Emptying: {
          entry: { type: 'wait', params: { wait: 'BandOccupied', progress: 1 } },
          on: { band: { guard: 'isBandEmpty', target: '#link.Closed' } },
        },
      },
    },
    /** Opening it again starts a new actor, so that a portal's closed links cost nothing. */
    Closed: { type: 'final', entry: { type: 'wait', params: { wait: null, progress: 0 } } },
    /** Its container has stopped on this host. The link lives on in the journal. */
    Abandoned: { type: 'final' },
  },
});
