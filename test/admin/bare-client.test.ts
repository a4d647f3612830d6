import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { natsForTest } from '../transport/nats-fixtures.ts';
import { hostForTest } from './fixtures.ts';

test('a NATS client that imports nothing of ours scripts the mesh, in JSON and MessagePack', async () => {
  const { servers } = await natsForTest();
  await Promise.all(['one', 'two'].map((name) => hostForTest({ name, nats: { servers } })));
  const script = fileURLToPath(new URL('bare-client.mjs', import.meta.url));
  const told = JSON.parse(
    (await promisify(execFile)(process.execPath, [script, servers[0]], { timeout: 50_000 })).stdout,
  );
  const error = (code: string, pattern: RegExp) => ({ error: { code, message: expect.stringMatching(pattern) } });
  expect(told).toEqual({
    id: expect.stringMatching(/^crate:/),
    // An empty map, with no extension for undefined.
    packedNothing: [0x80],
    packed: { value: 2 },
    keyed: [{ value: 5 }, { value: 5 }],
    saved: { value: 5 },
    crossed: { type: 'crossed', id: told.id, portal: 'portal/north-east/door', from: '', to: 'vault/alice' },
    mistakes: {
      address: error('BadAddress', /"mesh", "container\/<id>", "entity\/<id>"/),
      name: error('UnknownName', /"deposit", .*"steer"/),
      payload: error('BadValue', /expected number/),
      field: error('BadValue', /It takes to, name, payload, key, timeoutSeconds/),
      event: error('UnknownName', /"handover", "crossed"/),
      text: error('BadValue', /not JSON/),
      empty: error('BadValue', /not JSON/),
      cut: error('BadValue', /not MessagePack/),
      large: error('LimitReached', /Raise max_payload/),
    },
  });
});
