import { expect, test } from 'vitest';
import { volumeAt } from '../../test/support/page-views.js';
import { isInState, standingOf } from './standing.js';

const attributesClassChange = { phase: 'Modifying', to: 'gold' };
const refused = { needsAction: true, severity: 'Warning', reason: 'AttributesClassRefused' };

test.for([
  [{}, 'OK', 'good', 'ok'],
  [{ isMounted: undefined }, 'Pods unread', 'plain', 'ok'],
  [{ attributesClassChange }, 'Changing class', 'busy', 'modifying'],
  [{ attributesClassChange, ...refused }, 'AttributesClassRefused', 'warn', 'modifying'],
  [{ attributesClassChange, resizingSince: 'T' }, 'Resizing', 'busy', 'resizing'],
])('a measured volume with %j is %s', ([fields, text, tone, state]) => {
  const volume = volumeAt('a/data', 10, fields);
  expect(standingOf(volume)).toEqual({ text, tone });
  expect(isInState(volume, state)).toBe(true);
});
