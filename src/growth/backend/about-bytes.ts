import { formatQuantity } from '../../kube/quantity.js';

/** A backend's figure for a message: rounded down to a unit that leaves at most five digits. */
export function aboutBytes(bytes: bigint): string {
  let unit = 1n;
  while (bytes / unit >= 100_000n) unit *= 1024n;
  return formatQuantity((bytes / unit) * unit);
}
