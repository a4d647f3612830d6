import type { Client, OwnReplica } from 'seamline/client';
import { areaOf } from '../layout.ts';
import type { Town } from '../world.ts';
import { watchHosts } from './hosts.ts';

const noticeMs = 3000;
let noticeTimer: number | undefined;

function write(id: string, text: string): void {
  const element = document.getElementById(id)!;
  if (element.textContent !== text) element.textContent = text;
}

/** The ids of an instance's containers and of a cart's deck are made up, and tell a player nothing. */
function placeOf({ carrier, scopeKey, location }: OwnReplica<Town>): string {
  if (carrier) return 'the cart';
  return areaOf(scopeKey) === 'vault' ? 'your vault' : location.containerId;
}

export const showStatus = (text: string): void => write('status', text);

export function showNotice(text: string): void {
  write('notice', text);
  clearTimeout(noticeTimer);
  noticeTimer = window.setTimeout(() => write('notice', ''), noticeMs);
}

export function showHud(client: Client<Town>): void {
  const { me } = client;
  // On a phone the legend would cover the picture, so it folds away at the first touch.
  document
    .querySelector('canvas')!
    .addEventListener('touchstart', () => (document.querySelector('details')!.open = false), {
      once: true,
      passive: true,
    });
  me.watch('coins', (coins) => write('coins', String(coins)));
  me.watchOwner('host', (host) => write('host', host));
  me.on('paid', () => showNotice('Someone handed you a coin.'));
  client.onFrame(() => write('container', placeOf(me)));
  showStatus(client.status);
  client.onStatus(showStatus);
  client.onSpeed((speed) => showStatus(speed < 1 ? `slowed to ${Math.round(speed * 100)}%` : client.status));
  void client.closed.then(({ message }) => showStatus(message));

  watchHosts(client, (colours) => {
    const items = [...colours].map(([name, colour]) => {
      const item = document.createElement('li');
      item.textContent = name;
      item.style.setProperty('--colour', colour);
      return item;
    });
    document.getElementById('hosts')!.replaceChildren(...items);
  });
}
