/** A setting of a live object that a write would drop or change. It holds nothing secret. */
export interface Loss {
  /** Such as `containers[csi-provisioner].args[--default-fstype]`. */
  readonly path: string;
  readonly type: 'Dropped' | 'Changed';
  /** Absent unless it is safe to show. */
  readonly from?: string | undefined;
  readonly to?: string | undefined;
}

/** Anything may stand in these, so their values are never shown. */
const FREE_TEXT = /(^|\.)(env|annotations|data|binaryData|command|httpHeaders|options)\b/;
const SECRET_NAME = /secret|token|pass|pwd|key|cred|auth/i;
/** Short, and no URL with a user or a query. */
const PLAIN = /^[\w.:/%+-]{1,24}$/;

export function mayBeSecret(name: string): boolean {
  return SECRET_NAME.test(name);
}

export function lossAt(path: string, from: unknown, to: unknown): Loss {
  const show = (value: unknown): string | undefined => {
    if (FREE_TEXT.test(path) || typeof value === 'object' || value === undefined) return undefined;
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    const isSafe = !mayBeSecret(path.replace(/^\w*ontainers\[.*?\]/, '')) && PLAIN.test(text);
    return isSafe || path.endsWith('.image') ? text : undefined;
  };
  return { path, type: to === undefined ? 'Dropped' : 'Changed', from: show(from), to: show(to) };
}

export function describeLoss({ path, type, from, to }: Loss): string {
  if (type === 'Dropped') return `${path}${from ? ` (${from})` : ''} is dropped`;
  return `${path} changes${from && to ? ` from ${from} to ${to}` : ''}`;
}
