import { address, type Contract, type EntityDescription } from '../../api/index.ts';
import { shortId } from './addresses.ts';
import { ask } from './admin.ts';
import { button, type Child } from './dom.ts';
import type { Model } from './model.ts';
import { prompt } from './prompt.ts';

export type Described = EntityDescription<Contract, string>;

const eraseSeconds = 60;

function positionIn(text: string): number[] {
  const parts = text
    .split(/[\s,[\]]+/)
    .filter(Boolean)
    .map(Number);
  if (parts.length === 3 && parts.every(Number.isFinite)) return parts;
  throw new Error('The position must be three numbers, such as 10, 0, -5.');
}

async function teleport(model: Model, id: string, name: string): Promise<void> {
  const to = address('entity', id);
  const now = await ask<Described | null>('mesh', 'sys.peek', { address: to }).catch(() => null);
  prompt({
    title: `Teleport ${name}`,
    text: 'The position is in the scope that it is in now. If you name a container, of any scope, it is from that container’s centre.',
    fields: [
      {
        label: 'Position',
        hint: 'x, y, z',
        value: now?.position.map((part) => Math.round(part * 100) / 100).join(', '),
      },
      { label: 'Container', hint: 'Optional' },
    ],
    action: 'Teleport',
    async run([position, container]) {
      await ask(to, 'sys.teleport', { position: positionIn(position), container: container.trim() || undefined });
      model.say(`Teleported ${name}.`);
    },
  });
}

const kick = (model: Model, id: string, identity: string): void =>
  prompt({
    title: `Kick ${identity}`,
    text: 'Their connection is closed, and their page is told the reason. They can log in again.',
    fields: [{ label: 'Reason', value: 'An operator has disconnected you.' }],
    action: 'Kick',
    async run([reason]) {
      await ask(address('entity', id), 'sys.kick', { reason });
      model.say(`Kicked ${identity}.`);
    },
  });

const erase = (model: Model, identity: string): void =>
  prompt({
    title: `Erase ${identity}`,
    text: 'This removes the player, their pawn and its companions from memory and from storage. It cannot be undone.',
    fields: [{ label: 'Type their identity to confirm' }],
    action: 'Erase',
    isDangerous: true,
    async run([typed]) {
      if (typed.trim() !== identity.trim()) throw new Error('That is not their identity, so nothing was erased.');
      await ask(address('session', identity), 'sys.erase', undefined, eraseSeconds);
      model.say(`Erased ${identity}.`);
      model.select('mesh');
    },
  });

/** `id` is null unless the entity is in the world, and `identity` unless it is a pawn. */
export const playerButtons = (model: Model, id: string | null, identity: string | null): Child[] => [
  id !== null && button('Teleport…', () => void teleport(model, id, identity ?? shortId(id))),
  id !== null && identity !== null && button('Kick…', () => kick(model, id, identity)),
  identity !== null && button('Erase…', () => erase(model, identity), 'danger'),
];
