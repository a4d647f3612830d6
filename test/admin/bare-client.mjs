// A script that knows Seamline only from docs/scripting.md. It prints what it was told, as JSON.
import { pack, unpack } from 'msgpackr';
import { connect } from 'nats';

const nats = await connect({ servers: process.argv[2] });
const send = async (bytes) => (await nats.request('seamline.default.script.ask', bytes, { timeout: 11_000 })).data;
const sendText = async (text) => JSON.parse(Buffer.from(await send(text)).toString());
const ask = (to, name, payload, key) => sendText(JSON.stringify({ to, name, payload, key }));

const crossings = nats.subscribe('seamline.default.script.event.crossed', { max: 1 });
const door = 'portal/north-east/door';
await ask(door, 'sys.open', { party: 'alice' });
while ((await ask(door, 'sys.describe', { party: 'alice' })).value.state !== 'Open');
const { id } = (await ask('container/north-east', 'sys.spawn', { kind: 'crate', position: [0, 0, -1] })).value;
const crate = `entity/${id}`;
await ask('mesh', 'sys.subscribe', { types: ['crossed'] });

const told = {
  id,
  packedNothing: [...(await send(pack({ to: crate, name: 'steer', payload: [0, 0, 4] })))],
  packed: unpack(await send(pack({ to: crate, name: 'deposit', payload: 2n }))),
  keyed: [await ask(crate, 'deposit', 3, 'once'), await ask(crate, 'deposit', 3, 'once')],
  saved: await sendText(`\uFEFF{\r\n"to": "${crate}", "name": "deposit", "payload": 0}\r\n`),
  mistakes: {
    address: await ask('crate', 'deposit'),
    name: await ask(crate, 'depsit', 1),
    payload: await ask(crate, 'deposit', 'lots'),
    field: await sendText('{"address": "mesh"}'),
    event: await ask('mesh', 'sys.subscribe', { types: ['crossing'] }),
    text: await sendText('hello'),
    empty: await sendText(''),
    cut: unpack(await send(pack({ to: 'mesh', name: 'sys.describe' }).subarray(0, 6))),
  },
};
for await (const { data } of crossings) told.crossed = JSON.parse(Buffer.from(data).toString());
const label = 'x'.repeat(200_000);
for (let count = 0; count < 6; count++)
  await ask('container/south-east', 'sys.spawn', { kind: 'crate', state: { label } });
told.mistakes.large = await ask('container/south-east', 'sys.entities');
console.log(JSON.stringify(told));
await nats.close();
