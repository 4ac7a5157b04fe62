import { STOWAGE_API } from '../base/api-group.js';
import { defineResource } from '../kube/resource.js';
import type { VolumeMove } from './kind.js';

// Apart from the schema, which a program loads only when it needs it.
export const volumeMoves = defineResource<VolumeMove>({
  ...STOWAGE_API,
  kind: 'VolumeMove',
  plural: 'volumemoves',
  namespaced: true,
});
