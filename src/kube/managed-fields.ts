// Matches managedFields as the API server writes them for a built-in kind: last in the metadata, and
// with no list inside. No JSON string can hold either end of the pattern, since its quotes are escaped.
const MANAGED_FIELDS = /,"managedFields":\[\{"manager":[^\]]*\](?=\},"spec":)/g;

/** Cuts managedFields out of JSON before it is parsed. Those that are written in another way stay. */
export function withoutManagedFields(json: string): string {
  return json.replace(MANAGED_FIELDS, '');
}
