# Run these through ./justw, which finds a toolchain.

set positional-arguments

# One profile and one set of features for everything, so that Wasmtime is compiled once.
all := "--release --workspace --locked"
disk_tools := "mkfs.exfat:exfatprogs mkfs.fat:dosfstools mcopy:mtools sfdisk:fdisk sgdisk:gdisk mkfs.ntfs:ntfs-3g mkfs.ext4:e2fsprogs genisoimage mkudffs:udftools cryptsetup:cryptsetup-bin script:bsdutils"

[private]
default:
    @just --list --unsorted

# Build target/release/usbstack
build:
    @tools/need cc:build-essential
    cargo build {{ all }} --bin usbstack

# Take the tour, on emulated devices
demo: build
    target/release/usbstack demo

# Run the tests that need no root, no QEMU and no outside files
test *filter:
    @tools/need cc:build-essential {{ disk_tools }} ddrescuelog:gddrescue jq rsync xorriso xz:xz-utils zstd
    cargo test {{ all }} --no-fail-fast -- "$@"
    cargo run --release --locked --example embed

# Run the long tests, and those with exfat-fuse, our FUSE mount and tshark; needs root or sudo
test-long: build
    @tools/need {{ disk_tools }} mount.exfat-fuse:exfat-fuse fusermount3:fuse3 losetup:mount rsync time tshark fls:sleuthkit xz:xz-utils zstd
    cargo test {{ all }} --test long -- --skip gamepad_8khz::
    @# Alone, because it must keep up with 8000 reports a second.
    cargo test {{ all }} --test long gamepad_8khz::
    USBSTACK_MUTATIONS=100000 cargo test {{ all }} --test volumes mutated_metadata
    USBSTACK_REPAIR_EVERY=1 USBSTACK_REPAIR_MUTATIONS=${USBSTACK_REPAIR_MUTATIONS:-1000} cargo test {{ all }} --test volumes -- repair::power_cut repair::mutations

# Test against a real Linux kernel in QEMU; the first run needs root or sudo, on Debian
test-kernel *modules: build
    @tools/need {{ disk_tools }} fusermount3:fuse3 rsync ip:iproute2 tcpdump editcap:wireshark-common xorriso xz:xz-utils
    tools/test-kernel "$@"

# Test with wac, cargo-component, wit-bindgen and clang, which it installs outside the checkout
test-tools: build
    @tools/need {{ disk_tools }} clang clang-tidy wasm-ld:lld /usr/include/wasm32-wasi:wasi-libc
    tools/install-tools wac wit-bindgen cargo-component
    cargo test {{ all }} --test tools

# Follow the driver guide, and build each kind of project that `usbstack new` makes; needs FUSE
test-kit *filter:
    @tools/need cc:build-essential fusermount3:fuse3
    cargo test {{ all }} --test projects -- --test-threads 8 "$@"

# Test that the components, stacks, templates and volumes of the first release still work; needs FUSE
test-released folder *filter:
    @tools/need cc:build-essential {{ disk_tools }} fusermount3:fuse3 xz:xz-utils clang wasm-ld:lld /usr/include/wasm32-wasi:wasi-libc
    tools/install-tools wit-bindgen cargo-component
    folder=$(realpath "$1") && shift && USBSTACK_RELEASED=$folder cargo test {{ all }} --test released -- --skip command_lines:: "$@"

# Test that the command lines and the Rust API of the first release still work
test-compat:
    @tools/need cc:build-essential git
    cargo test {{ all }} --test released command_lines::
    tools/install-tools cargo-semver-checks
    tools/check-api

# Test on a folder of real devices' HID report descriptors
test-hid folder:
    USBSTACK_HID_DESCRIPTORS="$(realpath "$1")" cargo test {{ all }} --test real_descriptors

# Test on a folder with SDL's mapping lines and the Luna's descriptor, and on the folder that test-hid takes
test-pads folder descriptors:
    USBSTACK_PADS="$(realpath "$1")" USBSTACK_HID_DESCRIPTORS="$(realpath "$2")" cargo test {{ all }} --test real_mappings

# Check the names of other formats against blkid, on a folder of disk images that has them in other/*.xz
test-signatures folder:
    USBSTACK_IMAGES="$(realpath "$1")" cargo test {{ all }} --test volumes -- --ignored signatures

# Test repair on a folder of fsck.exfat's and fsck.fat's damaged images
test-images folder:
    @tools/need {{ disk_tools }} xz:xz-utils xxd
    USBSTACK_IMAGES="$(realpath "$1")" cargo test {{ all }} --test repair_images -- --nocapture

# Test NTFS, ext, ISO 9660, UDF, BitLocker and LUKS against their referees, on a folder of images; needs root
test-formats folder *filter: build
    @tools/need {{ disk_tools }} dislocker-file:dislocker fusermount3:fuse3 losetup:mount qemu-img:qemu-utils setfattr:attr xorriso xz:xz-utils zstd
    folder=$(realpath "$1") && shift && USBSTACK_IMAGES=$folder cargo test {{ all }} --test formats -- "$@"

# Build for Windows, and test that build under Wine
test-windows *filter:
    @tools/need cc:build-essential {{ disk_tools }} xz:xz-utils
    tools/test-system windows "$@"

# Build for aarch64 Linux, and test that build under qemu-user
test-arm *filter:
    @tools/need cc:build-essential {{ disk_tools }} xz:xz-utils
    tools/test-system arm "$@"

# Check that the command compiles for Windows, aarch64 Linux and macOS
check-targets:
    @tools/need cc:build-essential
    tools/check-targets

# Test the archive and `cargo install --git`, outside the checkout
test-packaging: build
    @tools/need {{ disk_tools }}
    tests/packaging

# Write the files that follow from the drivers' descriptions: the udev rule, the named stacks and the manual's table
generate:
    USBSTACK_GENERATE=1 cargo test --release --workspace --test generated

# Check formatting, and lint with warnings denied
lint:
    @tools/need cc:build-essential g++ shellcheck
    tools/lint

# Run the benchmarks and write their report; --quick only checks them, and --help lists the topics
bench *arguments:
    @tools/need cc:build-essential {{ disk_tools }} mount.exfat-fuse:exfat-fuse fusermount3:fuse3 losetup:mount time 7z:p7zip-full openssl fuse2fs dislocker-file:dislocker
    cargo bench --profile {{ if arguments =~ "--quick" { "release" } else { "ship" } }} --workspace --locked --bench usbstack_benches -- "$@"

# Fuzz each parser, or those named, for this many seconds
fuzz seconds="600" *targets:
    @tools/need {{ disk_tools }} g++
    tools/fuzz "$@"

# Pack the command in target/dist, for this machine, x86_64-pc-windows-gnu or aarch64-unknown-linux-gnu
dist *target:
    @tools/need cc:build-essential
    tools/dist "$@"
