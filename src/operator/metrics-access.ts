import { reviewAccess } from '../kube/access-review.js';
import type { Client } from '../kube/client.js';
import type { Route } from './http-endpoint.js';

/** Lets a request through only if the API server knows its bearer token, and lets it get `path`. */
export function onlyForAuthorized(client: Client, path: string, route: Route): Route {
  return async (headers) => {
    const caller = await reviewAccess(client, {
      authorization: headers.authorization,
      nonResourceAttributes: { path, verb: 'get' },
    });
    if (!caller) return { status: 401, body: 'Unauthorized\n' };
    return caller.isAllowed
      ? route(headers)
      : { status: 403, body: `${caller.user ?? 'this user'} may not get ${path}\n` };
  };
}
