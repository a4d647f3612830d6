// Every transition of the container's and the session's machine, taken by a real actor whose work only records calls.

import { expect, test } from 'vitest';
import { type AnyStateMachine, createActor, SimulatedClock } from 'xstate';
import { getShortestPaths, getStateNodes } from 'xstate/graph';
import { containerMachine } from '../../actors/container/container-machine.ts';
import { sessionMachine } from '../../actors/session/session-machine.ts';
import { Fenced } from '../../transport/store/journal.ts';

/** Answers the guards from `facts`. Its invoked work never ends by itself, so that the path's events decide. */
const workOf = (facts: object, calls: string[] = []) =>
  new Proxy(
    { contentLimitMs: 1, reconnectMs: 1, ...facts },
    {
      get: (known, name: string) =>
        known[name] ??
        (() => {
          calls.push(name);
          return new Promise(() => {});
        }),
    },
  );

/**
 * Takes each event in each state that a shortest path reaches, for each set of facts, and gives those runs.
 * `variants` gives the forms of an event that the machine tells apart.
 */
function walk(machine: AnyStateMachine, factSets: object[], variants: (type: string) => object[]) {
  const nodes = [machine.root, ...getStateNodes(machine.root)];
  const untaken = new Set(nodes.flatMap((node) => [...node.transitions.values(), node.always ?? []].flat()));
  const unreached = new Set(nodes);
  const events = machine.events.flatMap((type) => variants(type).map((fields) => ({ type, ...fields })));
  const runs = factSets.flatMap((facts) => {
    const serializeState = ({ value, context }) => JSON.stringify([value, context.reason]);
    const stopWhen = ({ status }) => status === 'done';
    // A guard may answer otherwise later, so each path is found with the facts that it is then run with.
    const paths = getShortestPaths(machine, { input: { work: workOf(facts) }, events, serializeState, stopWhen });
    return paths.flatMap(({ state, steps }) =>
      events
        .filter((event) => state.status === 'active' && state._nodes.some((node) => node.transitions.has(event.type)))
        .map((last) => {
          const calls: string[] = [];
          const sent = [...steps.slice(1).map(({ event }) => event), last];
          const actor = createActor(machine, {
            input: { work: workOf(facts, calls) },
            clock: new SimulatedClock(),
            inspect(seen) {
              if (seen.type !== '@xstate.microstep') return;
              for (const transition of seen._transitions) {
                untaken.delete(transition);
                unreached.delete(transition.source);
              }
              for (const node of (seen.snapshot as typeof state)._nodes) unreached.delete(node);
            },
          }).start();
          for (const event of sent) actor.send(event);
          const { value, status, context } = actor.getSnapshot();
          return { facts, sent, calls, value, status, context, name: sent.map(({ type }) => type).join(' > ') };
        }),
    );
  });
  expect([...unreached].map(({ id }) => id)).toEqual([]);
  expect([...untaken].map(({ source, eventType }) => `${source.id} on ${eventType}`)).toEqual([]);
  return runs;
}

const bothWays = (first: string, second: string) =>
  [false, true].flatMap((one) => [false, true].map((other) => ({ [first]: one, [second]: other })));

const count = (calls: string[], name: string) => calls.filter((call) => call === name).length;

function expectOneClose({ calls, status, name }) {
  expect(status, name).not.toBe('error');
  expect(calls.includes('close') ? calls.slice(calls.indexOf('close')) : [], name).toEqual(
    status === 'done' ? ['close'] : [],
  );
}

test('on every path, a container claims, restores and starts in order, and closes once', () => {
  const errors = [{ error: new Fenced() }, { error: new Error('broken') }];
  const runs = walk(containerMachine, bothWays('isPlannedMove', 'isIdleInstance'), (type) =>
    type === 'drain' ? [{ reason: 'move' }] : /^lost|error/.test(type) ? errors : [{}],
  );
  for (const run of runs) {
    const { calls, facts, value, context, sent, name } = run;
    expectOneClose(run);
    const order = ['claim', 'restore', 'start', 'release'];
    expect([count(calls, 'listen'), calls.indexOf('listen') < 2], name).toEqual([1, true]);
    const made = calls.filter((call) => order.includes(call));
    expect(made, name).toEqual(order.slice(0, made.length));
    if (made.includes('restore')) expect(calls[calls.indexOf('restore') - 1], name).toBe('loadContent');
    if (value.Running) expect(made.at(-1), name).toBe('start');
    if (made.includes('claim')) expect(count(calls, 'askToYield'), name).toBe(Number(facts['isPlannedMove']));
    if (value.Running?.Settling) expect(facts['isIdleInstance'], name).toBe(true);
    if (value === 'Released') {
      expect(made.includes('release'), name).toBe(made.includes('start'));
      expect(context.reason, name).toBe(sent.some(({ type }) => type === 'settled') ? 'retire' : 'move');
    }
    if (value === 'Fenced')
      expect(context.error, name).toBe(sent.at(-1)!.type === 'fenced' ? undefined : errors[0].error);
    if (value === 'Failed')
      expect(context.error ?? context.reason, name).toBe(calls.includes('giveUp') ? 'stuck' : errors[1].error);
  }
});

test('on every path, a session claims first, ends each activity before the next, and closes once', () => {
  const facts = bothWays('hasLogin', 'isPawnHere').flatMap((each) =>
    [false, true].map((isErasing) => ({ ...each, isErasing })),
  );
  for (const run of walk(sessionMachine, facts, () => [{}])) {
    const { calls, value, name } = run;
    expectOneClose(run);
    expect(calls.lastIndexOf('claim'), name).toBe(0);
    if (calls.includes('welcome'))
      expect(calls.slice(0, calls.indexOf('welcome')), name).toEqual(expect.arrayContaining(['logIn', 'startPlacing']));
    if (calls.includes('flush'))
      expect(calls.slice(calls.indexOf('flush') + 1), name).toEqual(value === 'Closed' ? ['close'] : []);
    let activity: string | undefined;
    for (const call of calls.filter((each) => /^start|^endActivity/.test(each))) {
      expect(activity === undefined, name).toBe(call !== 'endActivity');
      activity = call === 'endActivity' ? undefined : call;
    }
    const expected = {
      Placing: 'startPlacing',
      Leaving: 'startLeaving',
      Offline: 'startLingering',
      Tidying: 'startErasing',
    };
    expect(activity, name).toBe(expected[value.Joining ?? value.Erasing ?? value]);
  }
});
