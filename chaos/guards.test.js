import { expect, test } from 'vitest';
import { editsOf, guards, sourceAfter } from './guards.js';

test.each(Object.keys(guards))('the guard %s is still where --without looks for it', (name) => {
  for (const edit of editsOf(name)) expect(sourceAfter(edit)).not.toContain(edit.text);
});
