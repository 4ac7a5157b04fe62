import fc from 'fast-check';
import { expect, test } from 'vitest';
import { concernAbout, GI, viewWith, volumeAt } from '../../test/support/page-views.js';
import { EMPTY, withNews } from '../../web/live/model.js';
import { Ledger } from './ledger.js';

test('a reader that misses any updates still ends with the latest view', () => {
  const percents = fc.dictionary(fc.constantFrom('a/a', 'a/b', 'a/c'), fc.nat(2));
  fc.assert(
    fc.property(fc.array(fc.tuple(percents, fc.boolean())), (steps) => {
      const ledger = new Ledger();
      let model = EMPTY;
      for (const [byKey, isRead] of steps) {
        const volumes = Object.entries(byKey).map(([key, percent]) => volumeAt(key, percent));
        const view = viewWith({ volumes, concerns: volumes.map(() => concernAbout('a/same')) });
        ledger.record(view);
        if (!isRead) continue;
        model = withNews(model, ledger.since(model.revision));
        expect(new Set(model.volumes.values())).toEqual(new Set(volumes));
        expect([model.head, model.concerns.size]).toEqual([view.head, volumes.length]);
      }
    }),
  );
});

test('a reader from before the removals that were forgotten starts afresh', () => {
  const ledger = new Ledger();
  const many = Array.from({ length: 10_001 }, (_, at) => volumeAt(`a/${at}`));
  for (const volumes of [many, [], [volumeAt('a/new')]]) ledger.record(viewWith({ volumes }));
  expect([1, 2, 3, 4, NaN].map((it) => ledger.since(it).isWhole)).toEqual([
    true,
    false,
    false,
    true,
    true,
  ]);
});

test('a shared disk does not count towards the use', () => {
  const shared = volumeAt('a/nfs', 1, { usedBytes: 900 * GI, sizeBytes: 1000 * GI });
  const { totals } = viewWith({ volumes: [volumeAt('a/a', 50), shared, volumeAt('a/idle')] }).head;
  expect(totals).toMatchObject({ capacityBytes: 30 * GI, measured: 1, usedBytes: 5 * GI });
});
