/** On the Lease of each replica of `stowage run`. Operators built on the library have other labels. */
export const MEMBER_LABELS = { 'stowage.dev/member': 'true' };
