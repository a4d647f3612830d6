// One bot's connection. The bots that only count bytes send what the SDK would.

import { once } from 'node:events';
import { WebSocket } from 'ws';
import { connectOn } from '../../../../dist/client/connect.js';
import { platformWith } from '../../../../dist/client/platform.js';
import { encodeClientMessage } from '../../../../dist/transport/wire/client-writer.js';
import { decodeFromGateway } from '../../../../dist/transport/wire/frame-reader.js';
import { protocolVersion } from '../../../../dist/transport/wire/play-protocol.js';
import { HOST, TICK_HZ, toYawByte } from '../common/workload.mjs';
import { crowdWorld } from './game.mjs';

/** How often the SDK asks the time, when it does not predict. */
const PING_MS = 5000;

function bot(send) {
  let commands = 0;
  const ping = () => send(['ping', performance.now()]);
  ping();
  setInterval(ping, PING_MS);
  return {
    sendInput: (heading) => send(['input', 0, heading]),
    // Its last hit was a second ago, and has long been answered.
    sendHit: () => send(['command', commands + 1, commands++, (Date.now() * TICK_HZ) / 1000 - 2, 'hit']),
  };
}

async function count(url, token, onFrame) {
  const socket = new WebSocket(url);
  const send = (message) => socket.send(encodeClientMessage(message));
  await once(socket, 'open');
  send(['hello', { protocol: protocolVersion, client: token, token, resume: false }]);
  let last;
  socket.on('close', () => {
    console.error(`A bot was disconnected. Its last frame: ${JSON.stringify(String(last))}`);
    process.exit(1);
  });
  let isWelcome = false;
  await new Promise((resolve) =>
    socket.on('message', (bytes) => {
      onFrame((last = bytes).length);
      if (!isWelcome && (isWelcome = decodeFromGateway(bytes).type === 'welcome')) resolve();
    }),
  );
  return bot(send);
}

function readEntities(client) {
  return new Map(
    [...client.all('npc'), ...client.all('player')].map(({ state, latestPosition: [x, y, z], location }) => {
      const [, sine, , cosine] = location.localRotation;
      return [state.n, { x, y, z, hp: state.hp, yaw: toYawByte(2 * Math.atan2(sine, cosine)) }];
    }),
  );
}

async function decode(url, token, onFrame, onView) {
  const platform = platformWith(WebSocket);
  const dial = (to, listener) => {
    const message = (bytes) => {
      onFrame(bytes.length);
      listener.message(bytes);
    };
    return platform.dial(to, { ...listener, message });
  };
  const client = await connectOn({ ...platform, dial }, crowdWorld({}), { url, token, timeoutSeconds: 60 });
  client.onFrame((tick) => onView(tick, () => readEntities(client)));
  return { sendInput: (heading) => client.input(heading), sendHit: () => void client.command('hit') };
}

export function connect({ port, client, onFrame, onView }) {
  const url = `ws://${HOST}:${port}/play`;
  return onView ? decode(url, String(client), onFrame, onView) : count(url, String(client), onFrame);
}
