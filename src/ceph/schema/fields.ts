import { z } from 'zod';
import { withRules } from '../../kube/crd.js';

export const GROUP = {
  group: 'csi.ceph.io',
  version: 'v1',
  namespaced: true,
  categories: ['stowage'],
};

export const text = (description: string): z.ZodOptional<z.ZodString> =>
  z.string().optional().describe(description);

export const textMap = (
  description: string,
): z.ZodOptional<z.ZodRecord<z.ZodString, z.ZodString>> =>
  z.record(z.string(), z.string()).optional().describe(description);

export function localReference(description: string): z.ZodType<{ name: string }> {
  const reference = z
    .strictObject({ name: z.string().default('') })
    .meta({ 'x-kubernetes-map-type': 'atomic', description });
  return withRules(reference, {
    cel: 'self.name != ""',
    holds: ({ name }) => name !== '',
    message: 'name must not be empty',
  });
}
