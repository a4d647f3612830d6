import type { Client } from 'seamline/client';
import { type Dungeon, items } from '../world.ts';

const find = (selector: string): Element => document.querySelector(selector)!;

export function say(text: string): void {
  find('#status').textContent = text;
}

/** Strings are added as text, so a player's name is never markup. */
function list(selector: string, rows: readonly (readonly (string | Node)[])[]): void {
  find(selector).replaceChildren();
  for (const row of rows)
    find(selector)
      .appendChild(document.createElement('li'))
      .append(...row);
}

export function showPanels(client: Client<Dungeon>): void {
  const { me } = client;
  say(client.status);
  client.onStatus(say);
  client.onError(({ message }) => say(message));
  client.on('news', say);
  void client.closed.then(({ message }) => say(message));

  const showBag = (): void => {
    const held = items
      .filter((item) => me.ownerState.bag[item] > 0)
      .map((item) => `${me.ownerState.bag[item]} ${item}`);
    find('#bag').textContent = [`${me.ownerState.gold} gold`, ...held].join(', ');
  };
  me.watchOwner('gold', showBag);
  me.watchOwner('bag', showBag);
  me.watchOwner('log', (log) =>
    list(
      '#log',
      log.map((line) => [line]),
    ),
  );

  client.onEnter('party', (party) => {
    party.watch('members', (members) =>
      list(
        '#members',
        members.map(({ name }) => [name]),
      ),
    );
    return () => list('#members', []);
  });
  client.onEnter('board', (board) =>
    board.watch('top', (top) =>
      list(
        '#top',
        top.map(({ name, gold }) => [`${name}: ${gold}`]),
      ),
    ),
  );

  me.watchOwner('offers', (offers) => {
    const rows = offers.map(({ id, seller, give, want }) => {
      const button = Object.assign(document.createElement('button'), { textContent: 'Accept' });
      button.addEventListener('click', () => void client.command('accept', id));
      return [`${seller.name} offers a ${give} for a ${want}. `, button];
    });
    list('#offers', rows);
  });
  for (const side of ['give', 'want']) find(`[name=${side}]`).append(...items.map((item) => new Option(item)));
  client.onEnter('player', (player) => {
    if (player.id === me.id) return;
    const option = find('[name=to]').appendChild(new Option('', player.id));
    player.watch('name', (name) => (option.text = name));
    return () => option.remove();
  });
}
