import { expect, test } from 'vitest';
import { createActor, SimulatedClock } from 'xstate';
import { getAdjacencyMap, getShortestPaths } from 'xstate/graph';
import { linkMachine } from '../../actors/link/link-machine.ts';

test('every state and transition of the link machine is reached, and a real actor follows each path', () => {
  const checked = (far, wait) => ({ type: 'checked', far, wait, progress: 0, error: null });
  const sent: any[] = [
    ...['open', 'close', 'abandon'].map((type) => ({ type })),
    checked(true, null),
    checked(true, 'ClientWarming'),
    checked(false, 'FarWorkerHandshake'),
    { type: 'band', occupied: true },
    { type: 'band', occupied: false },
  ];
  const nameOf = ({ value }) => (typeof value === 'string' ? value : Object.entries(value)[0].join('.'));
  const edges = new Set<string>();
  for (const [initial, closeHoldSeconds] of [
    ['Preparing', 1],
    ['Open', 0],
    ['Closing', 1],
  ] as const) {
    const input = { party: 'a', initial, closeHoldSeconds };
    const timersOf = (state) =>
      state._nodes.flatMap((node) => node.after.map(({ eventType }) => ({ type: eventType })));
    const options = { input, events: (state) => [...sent, ...timersOf(state)], serializeState: nameOf };
    for (const { state, transitions } of Object.values(getAdjacencyMap(linkMachine, options))) {
      for (const { event, state: next } of Object.values(transitions)) {
        const cause = event.type.replace(/^xstate\.after\.(\w+).*/, '$1');
        if (nameOf(next) !== nameOf(state) && state.status === 'active' && cause !== 'abandon')
          edges.add(`${nameOf(state)} ${cause} ${nameOf(next)}`);
      }
    }
    for (const { steps, state } of getShortestPaths(linkMachine, options)) {
      const clock = new SimulatedClock();
      const actor = createActor(linkMachine, { input, clock }).start();
      for (const { event } of steps.slice(1)) {
        const delay = /^xstate\.after\.(\w+)/.exec(event.type)?.[1];
        if (delay) clock.increment(delay === 'hold' ? 1000 : Number(delay));
        else actor.send(event);
      }
      expect(nameOf(actor.getSnapshot())).toBe(nameOf(state));
    }
  }
  expect([...edges].sort()).toEqual([
    'Closing.Emptying 5000 Closed',
    'Closing.Emptying band Closed',
    'Closing.Emptying open Preparing.OnTime',
    'Closing.Holding 5000 Closed',
    'Closing.Holding hold Closing.Emptying',
    'Closing.Holding open Preparing.OnTime',
    'Open.FarSideAway 1000 Preparing.OnTime',
    'Open.FarSideAway checked Open.Steady',
    'Open.FarSideAway close Closing.Emptying',
    'Open.FarSideAway close Closing.Holding',
    'Open.Steady checked Open.FarSideAway',
    'Open.Steady close Closing.Emptying',
    'Open.Steady close Closing.Holding',
    'Preparing.OnTime 10000 Preparing.Overdue',
    'Preparing.OnTime checked Open.Steady',
    'Preparing.OnTime close Closed',
    'Preparing.Overdue checked Open.Steady',
    'Preparing.Overdue close Closed',
  ]);
});
