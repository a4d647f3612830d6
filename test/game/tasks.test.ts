import { expect, test } from 'vitest';
import { meshOf } from '../support/mesh.ts';
import { guildhall, note } from './guildhall.ts';

const acts = {
  save: (self) => self.run('save', 7, 'note'),
  saveAndThrow(self) {
    self.run('save', 7, 'note');
    throw new Error('oops');
  },
  async wait(self) {
    note(self, 'before');
    await Promise.resolve();
    note(self, 'after');
  },
};

/** `answer` is given the number of the call. */
async function play(answer) {
  const calls: any[] = [];
  const save = async (payload, run) => answer(calls.push({ payload, ...run }));
  const mesh = await meshOf(guildhall({ acts, save }));
  const ada = await mesh.connect();
  const act = (name) => mesh.settle(ada.command('act', name));
  return { mesh, ada, calls, act, diary: async () => (await mesh.describe(ada.me.id)).ownerState.diary };
}

test('each run has its own key, and its result comes back as a message', async () => {
  const { mesh, calls, act, diary } = await play((call) => `row ${call}`);
  await act('save');
  await act('save');
  await mesh.run(1);
  expect(await diary()).toEqual(['row 1', 'row 2']);
  expect(calls).toMatchObject([
    { payload: 7, attempt: 1 },
    { payload: 7, attempt: 1 },
  ]);
  expect(calls[0].key).not.toBe(calls[1].key);
});

test('a task that its host died in runs again with the same key, and gives one result', async () => {
  const { mesh, calls, act, diary } = await play((call) => (call === 1 ? new Promise(() => {}) : 'second'));
  await act('save');
  await mesh.until(() => calls.length === 1);
  mesh.killHost(await mesh.hostOf('hall'));
  await mesh.run(10);
  expect(calls.map(({ key }) => key)).toEqual([calls[0].key, calls[0].key]);
  expect(await diary()).toEqual(['second']);
  mesh.takeProblems();
});

test('a host that was thought dead finishes the task too, and its result is not applied', async () => {
  let finishFirst;
  const { mesh, calls, act, diary } = await play((call) =>
    call === 1 ? new Promise((resolve) => (finishFirst = resolve)) : 'second',
  );
  await act('save');
  await mesh.until(() => calls.length === 1);
  const host = await mesh.hostOf('hall');
  mesh.pauseHost(host);
  await mesh.run(10);
  mesh.resumeHost(host);
  finishFirst('first');
  await mesh.run(5);
  expect(await diary()).toEqual(['second']);
  mesh.takeProblems();
});

test('a task that throws, or gives the wrong type, is reported and tried again with the same key', async () => {
  const { mesh, calls, act, diary } = await play((call) => {
    if (call === 1) throw new Error('the database is down');
    return call === 2 ? 404 : 'at last';
  });
  await act('save');
  await mesh.run(3);
  expect(calls).toEqual(
    [1, 2, 3].map((attempt) => ({ payload: 7, key: calls[0].key, attempt, query: expect.any(Function) })),
  );
  expect(await diary()).toEqual(['at last']);
  expect(mesh.takeProblems()).toEqual([
    expect.stringContaining('the database is down'),
    expect.stringContaining("save's result"),
  ]);
});

test('a result waits for a player who has logged out', async () => {
  let finish;
  const { mesh, ada, act } = await play(() => new Promise((resolve) => (finish = resolve)));
  await act('save');
  await ada.logout();
  await mesh.run(10);
  finish('late');
  await mesh.run(10);
  const back = await mesh.connect({ token: ada.token });
  await mesh.step(3);
  expect(back.me.ownerState.diary).toEqual(['late']);
});

test('a handler that throws runs no task', async () => {
  const { mesh, calls, act } = await play(() => 'saved');
  await expect(act('saveAndThrow')).rejects.toMatchObject({ code: 'HandlerFailed' });
  await mesh.run(2);
  expect(calls).toEqual([]);
  expect(mesh.takeProblems()).toEqual([expect.stringContaining('oops')]);
});

test('in plain JavaScript, a handler that gives a promise is undone, and the log says to use a task', async () => {
  const { mesh, act, diary } = await play(() => 'saved');
  await expect(act('wait')).rejects.toMatchObject({ code: 'HandlerFailed' });
  await mesh.run(1);
  expect(await diary()).toEqual([]);
  expect(mesh.takeProblems()).toEqual([expect.stringMatching(/player\.act .* returned a promise.* task/)]);
});

test('in plain JavaScript, a handler that is declared async is refused before the game starts', () => {
  expect(() => guildhall({ hooks: { async tick() {} } })).toThrow(/entities\.player\.tick .*async.* task/);
});
