// One bot's connection. Every bot sends each input, as the other targets' do, though the SDK would send only changes.

import { once } from 'node:events';
import { WebSocket } from 'ws';
import { connectOn } from '../../../../dist/client/connect.js';
import { platformWith } from '../../../../dist/client/platform.js';
import { protocolVersion } from '../../../../dist/transport/wire/play-protocol.js';
import { HOST, toYawByte } from '../common/workload.mjs';
import { crowdWorld } from './game.mjs';

const bot = (line) => ({ sendInput: (heading) => line.send(`["input",0,${heading}]`) });

async function count(url, token, onFrame) {
  const socket = new WebSocket(url);
  await once(socket, 'open');
  socket.send(JSON.stringify(['hello', { protocol: protocolVersion, client: token, token, resume: false }]));
  let last;
  socket.on('close', () => {
    console.error(`A bot was disconnected. Its last frame: ${JSON.stringify(String(last))}`);
    process.exit(1);
  });
  [last] = await once(socket, 'message');
  socket.on('message', (frame) => onFrame((last = frame).length));
  return bot(socket);
}

function readEntities(client) {
  return new Map(
    [...client.all('npc'), ...client.all('player')].map(({ state, latestPosition: [x, y, z], location }) => {
      const [, sine, , cosine] = location.localRotation;
      return [state.n, { x, y, z, yaw: toYawByte(2 * Math.atan2(sine, cosine)) }];
    }),
  );
}

async function decode(url, token, onFrame, onView) {
  const platform = platformWith(WebSocket);
  let line;
  const dial = (to, listener) => {
    const message = (bytes) => {
      onFrame(bytes.length);
      listener.message(bytes);
    };
    return (line = platform.dial(to, { ...listener, message }));
  };
  const client = await connectOn({ ...platform, dial }, crowdWorld({}), { url, token });
  client.onFrame((tick) => onView(tick, () => readEntities(client)));
  return bot({ send: (text) => client.status === 'playing' && line.send(text) });
}

export function connect({ port, client, onFrame, onView }) {
  const url = `ws://${HOST}:${port}/play`;
  return onView ? decode(url, String(client), onFrame, onView) : count(url, String(client), onFrame);
}
