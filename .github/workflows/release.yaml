# Publishes the images and the chart to the owner's GitHub packages. See docs/install.md.
name: Release

on:
  push:
    tags: ['v[0-9]*']

permissions:
  contents: read
  packages: write

jobs:
  publish:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # The mover's image installs rsync, also for arm64.
      - uses: docker/setup-qemu-action@v4
      - uses: docker/setup-buildx-action@v4
      - uses: azure/setup-helm@v4
        with:
          version: v4.2.0

      - name: Name the release
        # An image's name has no capitals, though its owner's may.
        run: |
          echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >>"$GITHUB_ENV"
          echo "VERSION=${GITHUB_REF_NAME#v}" >>"$GITHUB_ENV"

      - name: Package the chart
        run: scripts/package-chart.sh "$REGISTRY/stowage" "$VERSION" "$RUNNER_TEMP"

      - name: Check that the images start
        run: |
          for target in operator resizer mover; do
            docker buildx build --target "$target" --tag "localhost/$target" --load .
            docker run --rm --network none "localhost/$target" --version | grep --fixed-strings "$VERSION"
          done

      # Helm reads Docker's credentials too.
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ secrets.GITHUB_TOKEN }}

      - name: Publish the images
        run: |
          publish() {
            docker buildx build --target "$1" --tag "$REGISTRY/$2:$VERSION" --push \
              --platform linux/amd64,linux/arm64 \
              --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
              --label "org.opencontainers.image.revision=$GITHUB_SHA" \
              --label "org.opencontainers.image.version=$VERSION" .
          }
          publish operator stowage
          publish resizer stowage-resizer
          publish mover stowage-mover

      # Last, so that no chart names an image that is missing.
      - name: Publish the chart
        run: helm push "$RUNNER_TEMP/stowage-$VERSION.tgz" "oci://$REGISTRY/charts"
