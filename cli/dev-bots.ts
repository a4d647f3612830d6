// The process in which `seamline dev` runs a crowd, so that the bots take none of its hosts' time.
import { EventEmitter, once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Arrival, Placing } from '../api/dev/crowd.ts';
import { type Bot, runLoadtest } from '../api/loadtest.ts';
import { findGame } from './load-game.ts';
import { loadBots } from './loadtest.ts';
import { stopRequested } from './signals.ts';

/** A crowd that nobody dismisses leaves by itself. */
const staySeconds = 300;

const [entry, url, count] = process.argv.slice(2);
const script = ['bot.ts', 'bot.js', 'bot.mjs'].map((name) => join(findGame(entry).folder, name)).find(existsSync);
const { subject, bot, token } = await loadBots(entry, script);

const placed = new EventEmitter().setMaxListeners(0);
process.on('message', (placing: Placing) => placed.emit(placing.pawn, placing));

const startInPlace: Bot = async (client, tools) => {
  const arrival: Arrival = { pawn: client.me.id, guest: token ? null : client.identity };
  process.send!(arrival, () => {});
  const [{ x, z }] = (await once(placed, arrival.pawn)) as [Placing];
  // A script may take the place where it starts for its home.
  const isThere = ([atX, , atZ] = client.me.latestPosition): boolean => Math.hypot(atX - x, atZ - z) < 2;
  for (let ms = 0; ms < 2000 && !isThere(); ms += 50) await delay(50);
  return bot?.(client, tools);
};

const { causes } = await runLoadtest(subject, {
  urls: [url],
  bots: Number(count),
  seconds: staySeconds,
  joinsPerSecond: 8,
  bot: startInPlace,
  token,
  stopped: Promise.race([stopRequested(), once(process, 'disconnect').then(() => {})]),
  onProgress() {},
});
for (const [cause, times] of Object.entries(causes)) console.error(`In the crowd, ${times} x ${cause}`);
process.exit();
