import { expect, test } from 'vitest';
import { viewWith, volumeAt } from '../../test/support/page-views.js';
import { EMPTY } from '../live/model.js';
import { verdictOf } from './verdict.js';

const [measured, unmeasured] = [volumeAt('a/measured', 10), volumeAt('a/unmeasured')];

test.for([
  [[measured, volumeAt('a/idle', undefined, { isMounted: false })], 'good', /0 drivers\.$/],
  [[measured, unmeasured], 'good', /1 mounted volume has no figures/],
  [[unmeasured], 'plain', /could be full/],
])('says which mounted volumes it could not judge: %#', ([volumes, tone, note]) => {
  const model = { ...EMPTY, head: viewWith().head, volumes: new Map(volumes.entries()) };
  expect(verdictOf(model)).toMatchObject({ tone, note: expect.stringMatching(note) });
});
