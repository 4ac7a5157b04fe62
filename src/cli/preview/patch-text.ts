import { structuredPatch } from 'diff';
import { stringify } from 'yaml';
import { omit } from '../../base/json.js';
import { TAKEOVER_RECORDS } from '../../ceph/driver/holds.js';
import { NOTES } from '../../ceph/driver/notes.js';
import { serverAnnotations } from '../../drivers/sync/plan-object.js';
import { OWNER_CLAIM } from '../../drivers/sync/ownership.js';
import type { KubeObject } from '../../kube/object.js';

const BOOKKEEPING = [...serverAnnotations, OWNER_CLAIM, ...TAKEOVER_RECORDS, NOTES];

/** The lines of a unified diff, without what only the server or Stowage reads. None if alike. */
export function patchLines(
  path: string,
  before: KubeObject | undefined,
  after: KubeObject | undefined,
): string[] {
  const { hunks } = structuredPatch(path, path, textOf(before), textOf(after), '', '', {
    context: 3,
  });
  if (hunks.length === 0) return [];
  const range = (start: number, count: number): string => `${count ? start : start - 1},${count}`;
  return [
    `--- ${before ? `live/${path}` : '/dev/null'}`,
    `+++ ${after ? `stowage/${path}` : '/dev/null'}`,
    ...hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
      ...lines,
    ]),
  ];
}

function textOf(object: KubeObject | undefined): string {
  if (!object) return '';
  const { name, namespace, labels, annotations, ownerReferences, finalizers } = object.metadata;
  const filled = <T extends object>(value?: T): T | undefined =>
    value && Object.keys(value).length > 0 ? value : undefined;
  const metadata = {
    name,
    namespace,
    finalizers,
    labels: filled(labels),
    annotations: filled(omit(annotations, BOOKKEEPING)),
    // An owner that is only in the files has no UID yet.
    ownerReferences: filled(ownerReferences?.map(({ uid, ...owner }) => owner)),
  };
  return stringify(
    { ...omit({ ...object }, ['status']), metadata },
    { version: '1.1', sortMapEntries: true, aliasDuplicateObjects: false, lineWidth: 0 },
  );
}
