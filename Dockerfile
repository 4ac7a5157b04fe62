# The base must have `node` on its PATH, and /bin/sh. To build from source it also needs `npm`.
ARG BASE_IMAGE=node:26-slim

# First, because Debian's buildah would otherwise keep the next stage's platform.
FROM ${BASE_IMAGE} AS base
WORKDIR /app

# The bundle is plain JavaScript, so one build serves every architecture. Of the other stages only
# the mover's runs anything, and so needs emulation. Older builders do not set BUILDPLATFORM.
FROM --platform=${BUILDPLATFORM:-linux/amd64} ${BASE_IMAGE} AS build
USER 0:0
WORKDIR /source
COPY . .
# "source", or "prebuilt" for what `npm run build` left in dist/bin. Default: source, if there is npm.
ARG BUNDLE
ARG NPM_CONFIG_REGISTRY
RUN sh deploy/image/build

FROM base AS bundle
COPY --from=build /source/dist/bin/ /app/

FROM bundle AS resizer
COPY --from=build /source/deploy/image/launch /usr/local/bin/stowage-resizer
# What some drivers' manifests run.
COPY --from=build /source/deploy/image/launch /csi-resizer
# Root, as in external-resizer's image: most drivers' sockets are root's, and their manifests set no user.
ARG RESIZER_USER=0:0
USER ${RESIZER_USER}
ENTRYPOINT ["stowage-resizer"]

FROM base AS mover
# Root, to preserve owners. Its pod names another user where the namespace admits no root.
USER 0:0
COPY deploy/image/add-rsync /tmp/add-rsync
RUN sh /tmp/add-rsync && rm /tmp/add-rsync
COPY --from=build /source/dist/bin/ /app/
COPY --from=build /source/deploy/image/launch /usr/local/bin/stowage-mover
# One thread for each read that it keeps in flight.
ENV UV_THREADPOOL_SIZE=16
ENTRYPOINT ["stowage-mover"]

# Last, and so the default.
FROM bundle AS operator
COPY --from=build /source/deploy/image/launch /usr/local/bin/stowage
COPY --from=build /source/deploy/image/launch /usr/local/bin/stowage-ceph
# What ceph-csi-operator's Deployment runs.
COPY --from=build /source/deploy/image/launch /manager
USER 65532:65532
ENTRYPOINT ["stowage"]
CMD ["run"]
