#!/usr/bin/env bash
# Installs the outside tools that the interop tests use, unless they are there already.
set -euo pipefail

tools=${USBSTACK_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/usbstack}

# They run for a moment each, so optimising them would only slow the install.
export CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off

install() {
    local program=$1
    shift
    [[ -x $tools/bin/$program ]] || cargo install --locked --root "$tools" "$@"
}

install wac wac-cli@0.12.0 --no-default-features --features wit
install wit-bindgen wit-bindgen-cli@0.61.1 --no-default-features --features c
install cargo-component cargo-component@0.21.1

# cargo-component looks for this folder even when it builds for another target. With rustup it adds the target itself.
sysroot=$(rustc --print sysroot)
[[ $sysroot != "$tools"/* ]] || mkdir -p "$sysroot/lib/rustlib/wasm32-wasip1"
