import { linkAddress, nameOf, splitLink, typeOf } from './addresses.ts';
import { ask } from './admin.ts';
import { button, buttonRow, type Child, element, submitter } from './dom.ts';
import { find } from './finder.ts';
import type { Model } from './model.ts';

/** The pawns that go by exactly this text: as their identity, id or name, or only as their party or identity. */
async function pawnsCalled(text: string, fields?: readonly string[]): Promise<string[]> {
  const { matches } = await find(text);
  return matches
    .filter(({ identity, value, field }) => identity !== null && value === text && (fields?.includes(field) ?? true))
    .map(({ id }) => id);
}

/** A link admits only its members, so a party that is given none gets its own players. */
async function membersOf(party: string, listed: string): Promise<string[]> {
  const names = listed
    .split(',')
    .map((name) => name.trim())
    .filter(Boolean);
  if (names.length === 0) return pawnsCalled(party, ['identity', 'party']);
  const pawns = names.map(async (name) => {
    const [own] = await pawnsCalled(name, ['identity', 'id']);
    const found = own ? [own] : await pawnsCalled(name);
    if (found.length === 1) return found[0];
    throw new Error(found.length === 0 ? `No player is called "${name}".` : `Several players are called "${name}".`);
  });
  return Promise.all(pawns);
}

async function open(model: Model, portal: string, party: string, listed: string): Promise<void> {
  try {
    const members = await membersOf(party, listed);
    await ask(portal, 'sys.open', { party, members });
    if (members.length === 0)
      model.say(`No player is in the party "${party}", so it was opened with no members. The game may close it again.`);
    model.select(linkAddress(portal, party));
  } catch (error) {
    model.say((error as Error).message, true);
  }
}

export function doorControls(model: Model, at: string): Child[] {
  const { target, party } = splitLink(at);
  const players = element('datalist', { id: 'players' });
  const field = (ariaLabel: string, placeholder: string, required: boolean): HTMLInputElement => {
    const input = element('input', { ariaLabel, placeholder, required, spellcheck: false, autocomplete: 'off' });
    input.setAttribute('list', players.id);
    input.onfocus = () => {
      const addresses = [...model.actors.all.values()].map(({ first }) => first.address);
      const sessions = addresses.filter((address) => typeOf(address) === 'session');
      players.replaceChildren(...sessions.map((address) => element('option', { value: nameOf(address) })));
    };
    return input;
  };
  const parties = field('Party', 'Party, or a player’s identity', true);
  const members = field('Members', 'Members (optional)', false);
  const close = party !== undefined && button('Close', () => model.order(target, 'sys.close', { party }));
  const onsubmit = submitter(() => open(model, target, party ?? parties.value, members.value));
  const buttons = buttonRow(members, element('button', { className: 'primary' }, 'Open'), close);
  return [element('form', { className: 'door', onsubmit }, party === undefined && parties, buttons, players)];
}
