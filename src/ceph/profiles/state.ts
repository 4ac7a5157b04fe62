import type { KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import type { ConfigMap } from '../../kube/resources.js';
import { objectsDespite, type DisabledFeature } from '../optional-kinds.js';
import { cephConnections, clientProfileReplications, clientProfiles } from '../resources.js';
import type { ProfileState } from './plan-profiles.js';

/** The objects of a kind, or that its feature is off. */
export type Listing<T> = T[] | Pick<DisabledFeature, 'isServed'>;

/** Reads one namespace: from the operator's caches, live, or from a preview's files and cluster. */
export interface NamespaceReader {
  sharedConfig(): Promise<ConfigMap | undefined>;
  list<T extends KubeObject>(resource: Resource<T>): Promise<Listing<T>>;
}

/** While profiles are off, the state is empty, so that its plan changes nothing. */
export async function readProfileState(reader: NamespaceReader): Promise<ProfileState> {
  // What is owned is read before its owners, so an owner that the last list lacks is dead for sure.
  const config = await reader.sharedConfig();
  const connections = await reader.list(cephConnections);
  const profiles = await reader.list(clientProfiles);
  if (!Array.isArray(connections) || !Array.isArray(profiles)) {
    return { config: undefined, connections: [], profiles: [], replications: undefined };
  }
  const listing = await reader.list(clientProfileReplications);
  const replications = Array.isArray(listing) ? listing : objectsDespite(listing);
  return { config, connections, profiles, replications };
}
