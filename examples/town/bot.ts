// With the town running: seamline loadtest examples/town --script examples/town/bot.ts
import type { Bot } from 'seamline/testing';
import { recipientFor } from './recipient.ts';
import type { Town } from './world.ts';

/** Wanders, and hands coins to those it meets. */
const bot: Bot<Town> = (client, { random, every }) => {
  every(1, () => client.input({ forward: 1, turn: random() < 0.5 ? 0 : random() * 2 - 1 }));
  every(2, () => {
    const recipient = recipientFor(client);
    return recipient && client.command('give', { to: recipient.id });
  });
};

export default bot;
