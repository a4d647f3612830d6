import { vi } from 'vitest';
import { Records } from '../../../actors/scope/records.ts';
import { Search } from '../../../actors/search/search.ts';
import { Tail } from '../../../actors/search/tail.ts';
import { Ledger } from '../../../runtime/durable/ledger.ts';
import { ReliableChannel } from '../../../runtime/messaging/reliable-channel.ts';
import { Router } from '../../../runtime/messaging/router.ts';
import { Erasure } from '../../../runtime/session/erasure.ts';
import { plant, testBugs, testSeeds } from '../plant.ts';
import { years } from './scenario.ts';
import { SearchTables } from './search.ts';

testSeeds(years, 3, { discards: 3, erasures: 2, handovers: 30, searchRows: 60, searchDeletions: 3 });

testBugs(years, [
  [
    'erased',
    'old entries keep an erased pawn',
    () => plant(Ledger.prototype, 'noteResidue', () => {}),
    { only: 'crashes', convergeSeconds: 20 },
  ],
  [
    'sessionsForgotten',
    'a session is removed with no farewell',
    () =>
      plant(Erasure.prototype, 'advance', (advance, place) => {
        vi.spyOn(ReliableChannel.prototype, 'isParted', 'get').mockReturnValue(true);
        vi.spyOn(ReliableChannel.prototype, 'part').mockReturnValue();
        return advance(place);
      }),
    { only: 'crashes' },
  ],
  [
    'forgotten',
    'the journals of a discarded instance are left',
    () => plant(Records.prototype, 'remove', async () => {}),
    { only: 'crashes' },
  ],
  [
    'petMail',
    'a home leaves its entities to nobody',
    () => plant(Router.prototype, 'hear', (hear, mail, from) => mail.type === 'adopt' || hear(mail, from)),
    { only: 'crashes' },
  ],
  [
    'searchCommitted',
    'a row shows a change that no journal has',
    () =>
      plant(SearchTables.prototype, 'write', (write, owner, batch) =>
        write(owner, {
          ...batch,
          rows: batch.rows.map((row) => ({ ...row, json: row.json.replace('"changes":', '"changes":9') })),
        }),
      ),
  ],
  [
    'searchEqual',
    'a session’s changes are not told',
    () => plant(Search.prototype, 'touch', (touch, key) => key.startsWith('s') || touch(key)),
  ],
  [
    'searchOrder',
    'an entity that has moved on is taken for gone',
    () => plant(Tail.prototype, 'knows', () => false),
    { only: 'crashes' },
  ],
]);
