import { useEffect, useState } from 'react';
import type { Client, MeshView } from 'seamline/client';
import { useClient } from 'seamline/react';
import type { Wilds } from '../../world.ts';
import type { Playing } from './parts.tsx';

type Step = readonly [text: string, isDone: (client: Client<Wilds>, mesh: MeshView | undefined) => boolean];

const ownPieces = (client: Client<Wilds>) => client.all('piece').filter(({ state }) => state.owner.id === client.me.id);

const steps: Step[] = [
  ['Fell a tree', ({ me }) => me.ownerState.wood > 0],
  ['Leave the camp, claim a plot and build', (client) => ownPieces(client).length > 0],
  ['Stock a stall, and buy in a second tab', (client) => ownPieces(client).some(({ state }) => state.offer)],
  ['Drive a cart', ({ me }) => me.carrier !== null],
  ['Walk into the cave', ({ me }) => me.scopeKey !== ''],
];

const devSteps: Step[] = [
  ['Call a crowd, and see the land split', (_, mesh) => mesh?.regions.some(({ id }) => id.includes('#')) === true],
  ['Kill your host, and play on', (_, mesh) => mesh?.hosts.some(({ isUp }) => !isUp) === true],
];

/** Each tab can be a guest of its own, so the browser keeps the ticks of its last few players. */
const [storageKey, playersKept] = ['wilds ticks', 8];
const stored = (): [id: string, done: string[]][] => JSON.parse(localStorage.getItem(storageKey) ?? '[]');

function recall(player: string): string[] {
  try {
    return new Map(stored()).get(player) ?? [];
  } catch {
    return [];
  }
}

function remember(player: string, done: string[]): void {
  try {
    const others = stored().filter(([id]) => id !== player);
    localStorage.setItem(storageKey, JSON.stringify([...others, [player, done]].slice(-playersKept)));
  } catch {
    // With storage off or full, the ticks last until the page is closed.
  }
}

/** Says what this is, and what to try. A step stays ticked once it has been done, also after a reload. */
export function Checklist({ client, isDev, mesh }: Playing & { isDev: boolean; mesh: MeshView | undefined }) {
  const all = isDev ? [...steps, ...devSteps] : steps;
  const [done, setDone] = useState(() => recall(client.me.id));
  useEffect(() => remember(client.me.id, done), [client, done]);
  const [startsOpen] = useState(() => innerWidth > 760 && innerHeight > 480);
  const met = useClient(client, () => all.filter(([, isDone]) => isDone(client, mesh)).map(([text]) => text));
  if (met.some((text) => !done.includes(text))) setDone([...new Set([...done, ...met])]);
  const next = all.find(([text]) => !done.includes(text));

  return (
    <details className="card guide" open={startsOpen}>
      <summary>
        <h1>The Wilds</h1>
        <small>{next ? `Next: ${next[0]}` : 'You have tried it all.'}</small>
      </summary>
      <p>One endless world, run by several servers at once. You cross their borders without noticing.</p>
      <ul>
        {all.map(([text]) => (
          <li key={text} className={done.includes(text) ? 'done' : ''}>
            {text}
          </li>
        ))}
      </ul>
      <small className="for-keys">
        <kbd>WASD</kbd>walk <kbd>Space</kbd>jump <kbd>Drag</kbd>look
      </small>
      <small className="for-touch">The stick walks. Drag anywhere else to look.</small>
    </details>
  );
}
