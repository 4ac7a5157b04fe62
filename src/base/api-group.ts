/** The API group and version of Stowage's own kinds. */
export const STOWAGE_API = { group: 'stowage.dev', version: 'v1alpha1' } as const;
