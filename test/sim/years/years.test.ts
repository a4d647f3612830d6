import { Records } from '../../../actors/scope/records.ts';
import { Search } from '../../../actors/search/search.ts';
import { Tail } from '../../../actors/search/tail.ts';
import { Router } from '../../../runtime/messaging/router.ts';
import { plant, testBugs, testSeeds } from '../plant.ts';
import { years } from './scenario.ts';
import { SearchTables } from './search.ts';

testSeeds(years, 3, { discards: 3, handovers: 30, searchRows: 60, searchDeletions: 3 });

testBugs(years, [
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
