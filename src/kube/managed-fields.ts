// As the API server writes them for a built-in kind: last in the metadata, and with no list inside.
// No string can hold either end of this, since it would have to escape the quotes.
const MANAGED_FIELDS = /,"managedFields":\[\{"manager":[^\]]*\](?=\},"spec":)/g;

/** Cuts them out of JSON before it is parsed. Those that are written in another way stay. */
export function withoutManagedFields(json: string): string {
  return json.replace(MANAGED_FIELDS, '');
}
