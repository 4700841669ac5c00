name: Release

on:
  push:
    tags: ['v[0-9]+.[0-9]+.[0-9]+']

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        platform: [linux-x64-gnu, linux-arm64-gnu, linux-x64-musl, linux-arm64-musl, darwin-x64, darwin-arm64]
    runs-on: ${{ startsWith(matrix.platform, 'darwin') && 'macos-15' || 'ubuntu-24.04' }}
    timeout-minutes: 30
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Check that the tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - name: Install Rust
        # Pinned, since zig must understand every flag that rustc gives its linker.
        run: |
          rustup default 1.95.0
          rustup target add "$(node -p 'require("./scripts/release/platforms").PLATFORMS[process.env.PLATFORM].rust')"
      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - if: runner.os == 'Linux'
        run: .ci/install-release-tools
      - run: node scripts/release/build.js "$PLATFORM"
      - run: node scripts/release/build.js "$PLATFORM" --hooks
      - uses: actions/upload-artifact@v4
        with:
          name: binaries-${{ matrix.platform }}
          path: dist/*.${{ matrix.platform }}.node
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        with:
          name: hooks-${{ matrix.platform }}
          path: dist/loopscope.test-hooks.node
          if-no-files-found: error

  test:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        node: [18, 20, 22, 24, 26]
        platform: [linux-x64-gnu, linux-arm64-gnu, linux-x64-musl, linux-arm64-musl, darwin-x64, darwin-arm64]
        include:
          - { platform: linux-x64-gnu, runner: ubuntu-24.04 }
          - { platform: linux-arm64-gnu, runner: ubuntu-24.04-arm }
          - { platform: linux-x64-musl, runner: ubuntu-24.04 }
          - { platform: linux-arm64-musl, runner: ubuntu-24.04-arm }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    env:
      TESTS: npm ci --ignore-scripts && node scripts/build-page.js && ALLOW_SKIPS=true node scripts/test.js --except test/install --except test/integration
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: binaries-${{ matrix.platform }}
      - uses: actions/download-artifact@v5
        with:
          name: hooks-${{ matrix.platform }}
          path: target
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
      - name: Test
        if: ${{ !endsWith(matrix.platform, 'musl') }}
        run: sh -c "$TESTS"
      - name: Test in Alpine
        if: endsWith(matrix.platform, 'musl')
        run: >
          docker run --rm --init --env CI --volume "$PWD:/loopscope" --workdir /loopscope
          node:${{ matrix.node }}-alpine sh -c "apk add binutils && $TESTS"

  pack:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: actions/download-artifact@v5
        with:
          pattern: binaries-*
          path: dist
          merge-multiple: true
      - run: npm ci --ignore-scripts
      - name: Name the repository, which npm compares with the publisher's
        run: npm pkg set repository.type=git repository.url="git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
      - run: node scripts/release/stage.js
      - run: npm pack --pack-destination dist ./dist/*/
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist/*.tgz
          if-no-files-found: error

  # Only this job may publish, so it installs no dependency.
  publish:
    needs: [test, pack]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: npm
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          # Trusted publishing needs npm 11.5.1, which Node has had since 24.5.
          node-version: ^24.5
      - uses: actions/download-artifact@v5
        with:
          name: packages
          path: dist
      - run: node scripts/release/publish.js
