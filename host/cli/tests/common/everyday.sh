#!/bin/bash
# Copies a tree to the mount `mnt` and back with cp, rsync and tar, and compares every copy.
set -euo pipefail

mkdir -p source/a/b/c source/empty source/many
head -c 5000001 /dev/urandom >source/a/large.bin
head -c 4096 /dev/urandom >"source/a/b/c/café 写真 with a long name.jpeg"
for number in $(seq 120); do echo "$number" >"source/many/File number $number.txt"; done
: >source/nothing
echo true >source/.script
echo kept >source/read-only
chmod 755 source/.script
chmod 444 source/read-only
truncate -s 3M source/sparse
if [ "$(id -u)" = 0 ]; then chown -R 1234:1234 source/a; fi
# An even second, which FAT can keep.
find source -exec touch -d '2021-03-04 05:06:08' {} +

describe() { (cd "$1" && find . -printf '%p %y %T@\n' -type f -printf '%p %s\n' | sort); }
same() {
    diff -r source "$1"
    diff <(describe source) <(describe "$1")
}

cp -a source mnt/cp
same mnt/cp
rsync -a source/ mnt/rsync
same mnt/rsync
mkdir mnt/tar
tar -cf - -C source . | tar -xf - -C mnt/tar
same mnt/tar

echo more >>source/a/large.bin
rm source/many/*7.txt
find source -exec touch -d '2022-03-04 05:06:08' {} +
rsync -a --delete source/ mnt/rsync
same mnt/rsync
rsync -ai --no-perms --no-owner --no-group source/ mnt/rsync | diff /dev/null -

cp -a mnt/rsync back-by-cp
same back-by-cp
mkdir back-by-tar
tar -cf mnt/all.tar -C mnt/rsync .
tar -xf mnt/all.tar -C back-by-tar
same back-by-tar
test "$(stat -c %a mnt/tar/read-only)" = 444
rm -rf mnt/cp
test ! -e mnt/cp
