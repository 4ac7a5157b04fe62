import { conditionColumn, conditionList, defineCustomKind, z } from 'stowage/kinds';

export const websites = defineCustomKind({
  group: 'example.com',
  version: 'v1',
  kind: 'Website',
  plural: 'websites',
  namespaced: true,
  spec: z.strictObject({ image: z.string(), replicas: z.int().min(0).default(1) }),
  status: z.object({ readyReplicas: z.int(), conditions: conditionList }).partial(),
  columns: [conditionColumn('Ready')],
});
