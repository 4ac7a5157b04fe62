const SPARE_BYTES = 8 * 2 ** 20;
const SPARE_SOCKETS = 8;

export const mebibytes = (bytes) => (bytes / 2 ** 20).toFixed(1);

/** A renewal is no news, a request for a token stores nothing, and reports have a rule of their own. */
const isWrite = ({ verb, resource, subresource, code }) =>
  !['get', 'list', 'watch'].includes(verb) &&
  !(verb === 'update' && resource === 'leases') &&
  !(verb === 'patch' && resource === 'usagereports' && code === 200) &&
  subresource !== 'token';

/** Even a write that is refused, or changes nothing, counts. */
export function* writesAtRest({ requests, quiet: { from, to } }) {
  for (const request of requests) {
    const { time, user, verb, uri, code } = request;
    if (time >= from && time <= to && isWrite(request)) {
      yield `${user} sent ${verb} ${uri} after ${time - from} ms of rest, and got ${code}`;
    }
  }
}

/** Any replica may lead at the end, so each is held to the largest of its program at the start. */
export function* leftovers({ footprints: { before, after } }) {
  for (const program of new Set(before.map((it) => it.program))) {
    const ofProgram = (footprints) => footprints.filter((it) => it.program === program);
    const most = (measure) => Math.max(...ofProgram(before).map(measure));
    const bytes = most((it) => it.liveBytes);
    const sockets = most((it) => it.sockets - it.idleSockets);
    for (const it of ofProgram(after)) {
      if (it.liveBytes > bytes + SPARE_BYTES) {
        yield `${it.replica} holds ${mebibytes(it.liveBytes)} MiB, after ${mebibytes(bytes)} at the start`;
      }
      if (it.sockets > sockets + SPARE_SOCKETS) {
        yield `${it.replica} has ${it.sockets} sockets, after ${sockets} at the start`;
      }
    }
    if (!ofProgram(after).some((it) => it.faults > 0)) {
      yield `no process of ${program} has lived through a fault, so its memory shows nothing`;
    }
  }
}

/** Only a start may fail, as it does while the API server is away. */
export function* crashes({ exits }) {
  for (const { replica, status, wasReady, endedBy } of exits) {
    const isOrderly = endedBy === 'SIGKILL' || (endedBy === 'SIGTERM' && status === 0);
    if (wasReady && !isOrderly) yield `${replica} ended with ${status}`;
  }
}
