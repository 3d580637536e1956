# What the tests' scripts share. The first argument is a device's bus id.
# shellcheck shell=bash

devices=/sys/bus/usb/devices

# Prints the driver of interface $2, or of interface 0, or "none".
driver() { basename "$(readlink "$devices/$1:1.${2:-0}/driver" || echo none)"; }

driver_is() { [[ $(driver "$1") == "$2" ]]; }

has_disk() { compgen -G "$devices/$1:1.0/host*/target*/*/block/*/holders" >/dev/null; }

# The kernel scans a stick each time that it gets it back, and may name it differently.
disk() {
    until_true has_disk "$1"
    local name
    name=$(ls "$devices/$1":1.0/host*/target*/*/block)
    until_true test -b "/dev/$name"
    echo "/dev/$name"
}

mount_stick() { mount -t exfat "$(disk "$1")" /mnt; }

# Has the kernel enumerate the device's interfaces again, as after plugging it in.
reprobe() {
    echo 0 >"$devices/$1/authorized"
    echo 1 >"$devices/$1/authorized"
}

# Runs usbstack as the user nobody, in the comma-separated groups $1. That user may be unable to reach the
# build folder, so the binary and its cache are copied.
as_nobody() {
    if [[ ! -e /run/nobody ]]; then
        install -D "$(command -v usbstack)" /run/nobody/usbstack
        cp -r "$USBSTACK_CACHE" /run/nobody/cache
        chown -R nobody /run/nobody
    fi
    USBSTACK_CACHE=/run/nobody/cache env -C / \
        setpriv --reuid nobody --regid nogroup --groups "$1" /run/nobody/usbstack "${@:2}"
}
