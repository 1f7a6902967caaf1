#!/usr/bin/env bash
# Installs Bazel from conda-forge and Weft's dependencies from Debian's source
# packages, for machines with no Bazel and perhaps no way to its registry.
# Prints a folder that holds `program`, the path of Bazel, and its `bazelrc`.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/common.sh"

# Bazel module, then the Debian 13 source package and version that stand for it.
readonly sources=(
  "abseil-cpp abseil 20240722.0"
  "bazel_skylib bazel-skylib 1.0.3"
  "google_benchmark benchmark 1.9.1"
  "googletest googletest 1.16.0"
  "rules_cc bazel-rules-cc 0.0.4"
)

if ! command -v micromamba >/dev/null || [[ ! -e $keyring ]]; then
  die "install Bazelisk, or Bazel $(cat "$root/.bazelversion") (on Debian, micromamba will do instead)"
fi
conda=$("$root/tools/setup/conda.sh" "bazel=$(cat "$root/.bazelversion")")
install_base=$(echo "$conda"/share/bazel/install/*/)
tarballs=$cache/sources/$(fingerprint <<<"${sources[*]}")
dependencies() { sed -nE 's/^bazel_dep\(name = "([^"]+)", version = "([^"]+)".*/\1 \2/p' "$@"; }
prefix=$cache/bazel/$({ cat "$0" "$root/.bazelversion" && dependencies "$root/MODULE.bazel"; } | fingerprint)
modules=$prefix/modules

download() {
  local source package
  say "fetching Abseil, GoogleTest, Google Benchmark and rules_cc from Debian into $tarballs"
  mkdir -p "$tarballs"
  cd "$tarballs"
  open_debian13 deb-src
  for source in "${sources[@]}"; do
    read -r _ package _ <<<"$source"
    debian13 source --download-only --tar-only "$package" >/dev/null
  done
  rm -r apt
}

add_file() { # MODULE/PACKAGE/FILE, with the text on standard input
  mkdir -p "$(dirname "$modules/$1")"
  touch "$(dirname "$modules/$1")/BUILD"
  cat >"$modules/$1"
}

stub() { # MODULE/PACKAGE/FILE MACRO...: macros that declare an empty target
  printf 'def %s(name, **_):\n    native.filegroup(name = name)\n' "${@:2}" | add_file "$1"
}

forward() { # FILE NAME: a file of newer rules_cc, for a name that 0.0.4 has in defs.bzl
  printf 'load("//cc:defs.bzl", _it = "%s")\n%s = _it\n' "$2" "$2" | add_file "rules_cc/cc/$1.bzl"
}

# Its own BUILD file compiles 15 sources, Google Mock's among them, in four times as long.
write_googletest_build() {
  cat >"$modules/googletest/BUILD.bazel" <<'BUILD'
package(default_visibility = ["//visibility:public"])

cc_library(
    name = "gtest",
    srcs = ["googletest/src/gtest-all.cc"],
    includes = ["googletest", "googletest/include"],
    linkopts = select({"@platforms//os:windows": [], "//conditions:default": ["-pthread"]}),
    textual_hdrs = glob(["googletest/include/**/*.h", "googletest/src/*"]),
)

cc_library(name = "gtest_main", srcs = ["googletest/src/gtest_main.cc"], deps = [":gtest"])
BUILD
}

unpack_modules() {
  local source module package version rule
  for source in "${sources[@]}"; do
    read -r module package version <<<"$source"
    mkdir -p "$modules/$module"
    tar -xf "$tarballs/${package}_$version".orig.tar.* -C "$modules/$module" --strip-components=1 --no-same-owner
  done
  write_googletest_build
  for rule in cc_binary cc_library cc_test; do forward $rule $rule; done
  forward toolchains/cc_toolchain cc_toolchain
  forward common/cc_common cc_common
  forward common/cc_info CcInfo
  cp -r "$install_base/platforms" "$modules/platforms" # Newer than Debian's.
  stub rules_license/rules/license.bzl license         # @platforms loads it.
  stub rules_python/python/defs.bzl py_binary py_test  # WORKSPACE mode loads it.
}

# Every version that Weft or Bazel itself asks for is served from the one local
# copy; modules without a copy are empty. Entries depend on each other at
# version 0, which never wins resolution.
publish() { # MODULE VERSION
  local entry=$prefix/registry/modules/$1/$2 deps=() dep
  mkdir -p "$entry" "$modules/$1"
  touch "$modules/$1/WORKSPACE"
  echo "{\"type\": \"local_path\", \"path\": \"$modules/$1\"}" >"$entry/source.json"
  case $1 in
    abseil-cpp | google_benchmark | rules_cc) deps=(bazel_skylib platforms) ;;
    googletest) deps=(abseil-cpp platforms) ;;
    platforms) deps=(rules_license) ;;
  esac
  {
    echo "module(name = '$1', version = '$2')"
    for dep in "${deps[@]}"; do echo "bazel_dep(name = '$dep', version = '0')"; done
    if [[ $1 == platforms ]]; then
      echo "use_repo(use_extension('//host:extension.bzl', 'host_platform'), 'host_platform')"
    fi
  } >"$entry/MODULE.bazel"
}

write_bazelrc() {
  local module
  echo 'block *' >"$prefix/downloader.cfg"
  cat <<RC
# conda's helper binaries find their libraries relative to this folder.
startup --output_user_root="$conda/share/bazel"
startup --server_javabase="$conda/lib/jvm"
# On a small machine the optimizing JIT and parallel collector cost more than they save.
startup --host_jvm_args=-XX:TieredStopAtLevel=1 --host_jvm_args=-XX:+UseSerialGC --host_jvm_args=-Xmx2g
common --registry="file://${prefix// /%20}/registry"
common --lockfile_mode=off
common --experimental_downloader_config="$prefix/downloader.cfg"
# The default WORKSPACE downloads rules_cc.
common --noenable_workspace
# A second process for each test.xml would double the cost of the script tests.
# Bazel 9 has no such option, so it cannot be in the checkout's .bazelrc.
test --noexperimental_split_xml_generation
RC
  for module in abseil-cpp bazel_skylib google_benchmark googletest platforms rules_cc rules_license rules_python; do
    echo "common:workspace --override_repository=\"$module=$modules/$module\""
  done
}

assemble() {
  local module version
  once "$tarballs" download
  say "writing a local module registry into $prefix"
  unpack_modules
  for module in abseil-cpp bazel_skylib platforms rules_license; do publish $module 0; done
  publish platforms 0.0.7 # For Bazel's built-in local_config_platform module.
  dependencies "$root/MODULE.bazel" "$install_base/embedded_tools/MODULE.bazel" |
    while read -r module version; do publish "$module" "$version"; done
  write_bazelrc >"$prefix/bazelrc"
  # conda's own bin/bazel splits arguments that contain spaces.
  echo "$conda/bin/bazel-real" >"$prefix/program"
}

once "$prefix" assemble
echo "$prefix"
