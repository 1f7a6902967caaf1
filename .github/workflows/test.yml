name: test

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  list:
    runs-on: ubuntu-24.04
    outputs:
      names: ${{ steps.list.outputs.names }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        run: echo "names=$(tools/test --list)" >>"$GITHUB_OUTPUT"

  # Each step of `tools/test all`, on the system that the tools are made for.
  test:
    needs: list
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    container:
      image: debian:12
      # The gdb tests trace, and ThreadSanitizer turns address randomization off.
      options: --init --cap-add=SYS_PTRACE --security-opt seccomp=unconfined
    strategy:
      fail-fast: false
      matrix:
        name: ${{ fromJSON(needs.list.outputs.names) }}
    env:
      WEFT_CACHE: /var/cache/weft
    steps:
      - run: |
          apt-get update
          apt-get install -y --no-install-recommends bzip2 ca-certificates curl git python3 xz-utils zstd
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - uses: actions/cache@v4
        with:
          path: |
            /var/cache/weft/disk
            /var/cache/weft/tidy
          key: ${{ matrix.name }}-${{ github.sha }}
          restore-keys: ${{ matrix.name }}-
      - run: tools/test all "$NAME"
        env:
          NAME: ${{ matrix.name }}

  # The runner's own Bazelisk, and so the Bazel Central Registry.
  registry:
    name: Bazel ${{ matrix.bazel }}
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        bazel: [7.7.1, 8.x, 9.x]
    env:
      USE_BAZEL_VERSION: ${{ matrix.bazel }}
    steps:
      - uses: actions/checkout@v4
      - run: tools/test native

  # Microsoft's own compiler, headers and runtime, and Apple's, through CMake.
  system:
    name: ${{ matrix.name }}${{ matrix.shared == 'ON' && ', shared' || '' }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: clang-cl, runner: windows-2025, options: -T ClangCL, shared: "OFF" }
          - { name: clang-cl, runner: windows-2025, options: -T ClangCL, shared: "ON" }
          - { name: cl, runner: windows-2025, shared: "OFF" }
          - { name: cl, runner: windows-2025, shared: "ON" }
          - { name: macOS ARM64, runner: macos-15, options: -DCMAKE_BUILD_TYPE=Release, shared: "OFF" }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: google/googletest
          ref: v1.16.0
          path: googletest
      - run: >-
          cmake -S conformance/cmake -B build ${{ matrix.options }}
          "-DBUILD_SHARED_LIBS=${{ matrix.shared }}" "-DGOOGLETEST=${{ github.workspace }}/googletest"
      - run: cmake --build build --config Release --parallel
      - run: ctest --test-dir build --build-config Release --no-tests=error --output-on-failure
