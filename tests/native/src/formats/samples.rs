//! Small volumes with every structure that a format's own tools can make without root.

use std::fs;
use std::io::Cursor;

use usbstack_testkit::{Run, TestDisk, bash};

use super::{Format, Specimen, bitlocker};

const KEY: &str = "sesame";

/// File data is all sevens, which tells it from metadata.
const TREE: &str = r#"
    sevens() { head -c "$1" /dev/zero | tr '\0' 7; }
    mkdir -p t/a/b/c/d/e/f/g/h/i t/many t/few
    for n in {1..12}; do sevens $((n * n * 9)) >"t/many/$(printf 'é%.0s' $(seq $((n * 4))))$n"; done
    for n in {0..9}; do sevens 1024 | dd of=t/holes bs=1024 seek=$((n * n * 4)) status=none; done
    sevens 20000 >t/a/large; sevens 100 >t/few/x; ln t/few/x t/few/y
    ln -s a/large t/short; ln -s "../$(sevens 200)/./x" t/a/long; mkfifo t/pipe
"#;

const NTFS: &str = r#"
    made() { truncate -s 2M $1; mkntfs -qFf "${@:2}" $1 2>/dev/null; for f in t/many/* t/holes; do ntfscp -q $1 "$f" "${f##*/}"; done; }
    made 1.img -c 512; ntfscp -q 1.img t/a/large large
    for n in {1..14}; do ntfscp -q -N "stream number $n" 1.img t/few/x large; done
    seq 3000 >text; made 2.img -C; ntfscp -q 2.img text text
"#;

const EXT: &str = r#"
    made() { mke2fs -qF -b 1024 -N 64 -d t "${@:2}" $1 3M >/dev/null 2>&1; }
    made 1.img -t ext2
    made 2.img -t ext4 -O ^metadata_csum,^has_journal,inline_data,meta_bg,^resize_inode -g 512
    made 3.img -t ext4; made 4.img -t ext4 -O ^metadata_csum
    for n in 3 4; do
        block=$(debugfs -R 'bmap /few 0' $n.img 2>/dev/null); dd if=$n.img of=block bs=1024 skip=$block count=1 status=none
        printf "jo $( ((n == 4)) || echo -c)\njw -b $block block\njw -r $block\njw -b $block block\njc\n" | debugfs -w -f - $n.img >/dev/null 2>&1
    done
"#;

const ISO9660: &str = r#"
    genisoimage -quiet -R -o 1.img t; rm t/pipe
    genisoimage -quiet -J -joliet-long -D -o 2.img t 2>/dev/null; genisoimage -quiet -D -o 3.img t 2>/dev/null
"#;

const UDF: &str = r#"
    genisoimage -quiet -udf -D -o 1.img t 2>/dev/null
    made() { mkudffs --new-file "${@:2}" $1 4000 >/dev/null; }
    made 2.img -m cdrw; made 3.img -m cdr -r 2.01; made 4.img --strategy 4096; made 5.img -m cdr -r 1.50
"#;

const LUKS: &str = r#"
    made() { truncate -s 3M $1; printf $KEY | cryptsetup luksFormat -q --pbkdf pbkdf2 --pbkdf-force-iterations 1000 "${@:2}" $1 -; }
    made 1.img --type luks1 -c aes-cbc-essiv:sha256 -s 128
    made 2.img --type luks2 -s 256 --luks2-keyslots-size 256k --offset 1024
"#;

pub fn samples(format: Format) -> Vec<Specimen<Cursor<Vec<u8>>>> {
    let specimen = |bytes, key: &[u8]| Specimen::new(format, TestDisk::memory(bytes, 512), key);
    let script = match format {
        Format::Ntfs => NTFS,
        Format::Ext => EXT,
        Format::Iso9660 => ISO9660,
        Format::Udf => UDF,
        Format::Luks => LUKS,
        Format::BitLocker => {
            let volume = |method| bitlocker::volume(method, KEY, &[7; 256 << 10]);
            return [0x8000, 0x8003, 0x8004].map(|method| specimen(volume(method), KEY.as_bytes())).into();
        }
    };
    let folder = tempfile::tempdir().unwrap();
    bash(&[TREE, script].concat()).env("KEY", KEY).current_dir(&folder).succeeds();
    let images = (1..).map_while(|number| fs::read(folder.path().join(format!("{number}.img"))).ok());
    images.map(|bytes| specimen(bytes, KEY.as_bytes())).collect()
}
