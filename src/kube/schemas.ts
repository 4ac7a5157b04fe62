// Fields that several of Stowage's kinds have.
import { z } from 'zod';
import { anyObject } from './crd.js';

// Stricter than Kubernetes' quantities: a bare number or "500m" is a slip here, and a costly one.
export const SIZE = String.raw`(0\.\d{0,8}[1-9]\d{0,8}|[1-9]\d{0,17}(\.\d{1,9})?)([KMGTPE]i|[kMGTPE])`;

export const size = z
  .string()
  .regex(new RegExp(`^${SIZE}$`), 'must be a size with a unit, such as 100Gi');

export const duration = z
  .string()
  .regex(
    /^[1-9]\d{0,5}(\.\d{1,3})?[hms](\d{1,2}[ms]){0,2}$/,
    'must be a duration in h, m and s, such as 24h',
  );

export const flag = (description: string): z.ZodOptional<z.ZodBoolean> =>
  z.boolean().optional().describe(description);

/**
 * One of Kubernetes' own types. Spelled out, they would make the CRD too big for a plain
 * `kubectl apply`; the API server checks them when the workload is written.
 */
export function builtIn<T>(): z.ZodType<T> {
  return anyObject() as z.ZodType<T>;
}
