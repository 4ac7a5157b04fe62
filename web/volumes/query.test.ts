import { expect, test } from 'vitest';
import { volumeAt } from '../../test/support/page-views.js';
import { parseAddress } from '../address.js';
import { volumesFor } from './query.js';

const volumes = new Map(
  [
    volumeAt('a/idle', undefined, { isMounted: false, storageClass: undefined }),
    volumeAt('a/v10', 10, { secondsToFull: 1e7, policy: 'db' }),
    volumeAt('a/v9', 70),
    volumeAt('b/soon', 20, { secondsToFull: 3600 }),
    volumeAt('b/stuck', 5, { needsAction: true, severity: 'Warning', reason: 'NoResizer' }),
    volumeAt('b/full', 100, { needsAction: true, severity: 'Critical', reason: 'Full' }),
  ].map((it) => [`${it.namespace}/${it.name}`, it]),
);

test.for([
  ['', 'full stuck soon v9 v10 idle'],
  ['sort=constructor', 'full stuck soon v9 v10 idle'],
  ['sort=claim', 'idle v9 v10 full soon stuck'],
  ['sort=used', 'stuck v10 soon v9 full idle'],
  ['sort=-used', 'full v9 soon v10 stuck idle'],
  ['sort=full', 'full soon v10 idle v9 stuck'],
  ['state=action', 'full stuck'],
  ['state=ok&namespace=b', 'soon'],
  ['state=unmounted', 'idle'],
  ['policy=db&class=fast', 'v10'],
  ['search=B/+noresizer', 'stuck'],
])('#%s', ([hash, expected]) => {
  const found = volumesFor(volumes, parseAddress(hash));
  expect(found.map(([, { name }]) => name).join(' ')).toBe(expected);
});
