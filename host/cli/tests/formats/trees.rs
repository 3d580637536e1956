//! Trees that each format's own tools made come out whole, through `cp` and through the mount.

use crate::common::mount::{Format, Stick};
use crate::lab::Lab;
use crate::listing::{LIST, Listing};
use usbstack_testkit::{Run, noise};

const BLANK: Format = Format { size: 512 << 20, mkfs: &["true"], fsck: "true" };

/// A folder of 3,000 files and ninety of 100. Times are whole seconds, which every format keeps.
fn with_tree(count: u64, extras: &str) -> Stick {
    let stick = Stick::new(&BLANK);
    for number in 0..count {
        let folder = stick.path(&format!("tree/Folder {}", number.max(2999) / 100));
        let size = (number * 7919 % 9000) as usize;
        let bytes = if number % 2 == 0 { noise(number, size) } else { number.to_string().repeat(size).into() };
        std::fs::create_dir_all(&folder)
            .and_then(|()| std::fs::write(folder.join(format!("Déjà {number}.txt")), bytes))
            .unwrap();
    }
    std::fs::write(stick.path("tree/large"), noise(0, 40 << 20)).unwrap();
    let script = format!("cd tree; seq 900000 >text; : >empty; {extras}; find . -exec touch -hd @1700000002 {{}} +");
    stick.sh(&script).succeeds();
    stick
}

const POSIX: &str = r"
    for n in {1..700}; do echo $n | dd of=sparse bs=4K seek=$((n * 29)) conv=notrunc status=none; done
    ln -s text link; ln -s ../text 'Folder 29/up'; ln -s 'Folder 29' folder; ln text hard; echo >case; echo 2 >CASE; echo >'a\b'
    mkdir -p 1/2/3/4/5/6/7/8/9/10; echo deep >1/2/3/4/5/6/7/8/9/10/$(printf 'n%.0s' {1..250})";

fn check(stick: &Stick, expected: &Listing) {
    stick.usbstack("cp -r ::/ copy").succeeds();
    let mounted = stick.mount("");
    stick.sh(&format!("{LIST} list copy copy; list mnt mnt; rm -r copy")).succeeds();
    mounted.end();
    for way in ["copy", "mnt"] {
        let mut differences = Listing::of_referee(&stick.path(way)).differences(expected);
        differences.remove("lost+found");
        assert!(differences.is_empty(), "{way}: {} differ, as {:?}", differences.len(), differences.first_key_value());
    }
}

fn made_by(extras: &str, makers: &[&str]) {
    let stick = with_tree(12_000, extras);
    stick.sh(&format!("{LIST} list tree tree")).succeeds();
    let expected = Listing::of_referee(&stick.path("tree"));
    for maker in makers {
        println!("{maker}");
        stick.sh(&format!("rm stick.img; truncate -s {} stick.img; {maker}", BLANK.size)).succeeds();
        check(&stick, &expected);
    }
}

#[test]
fn ntfs_3g_with_compression_large_sectors_and_large_clusters() {
    let maker = |options: &str, attributes: &str| {
        format!(
            "mkntfs -qFf {options} stick.img 2>/dev/null; ntfs-3g -o compression,no_detach stick.img mnt >/dev/null 2>&1 &
            until mountpoint -q mnt; do sleep 0.1; done; trap 'umount mnt; wait' EXIT
            setfattr -n system.ntfs_attrib_be -v {attributes} mnt; cp -a tree/. mnt"
        )
    };
    made_by(POSIX, &[&maker("", "0x00000810"), &maker("-s 4096 -c 8192", "0x00000010")]);
    let stick = with_tree(40, POSIX);
    stick
        .sh(&format!("{LIST} list tree tree; truncate -s 8G stick.img; {}", maker("-c 2097152", "0x00000010")))
        .succeeds();
    check(&stick, &Listing::of_referee(&stick.path("tree")));
}

#[test]
fn mke2fs_with_each_layout() {
    let maker = |options| {
        format!("mke2fs -qF -N 16000 -d tree {options} stick.img; e2fsck -fyD stick.img >/dev/null || (($? == 1))")
    };
    let options = [
        "-t ext2 -b 1024",
        "-t ext4 -O inline_data,meta_bg,^resize_inode -g 1024",
        "-t ext4 -b 1024 -O bigalloc,^metadata_csum,uninit_bg",
    ];
    made_by(POSIX, &options.map(maker).each_ref().map(String::as_str));
}

#[test]
fn xorriso_with_rock_ridge() {
    made_by(POSIX, &["xorriso -as mkisofs -quiet -J -joliet-long -R -o stick.img tree"]);
}

#[test]
fn genisoimage_with_joliet_or_udf() {
    let maker = |options| format!("TZ=EET-2 genisoimage -quiet -input-charset utf-8 {options} -o stick.img tree");
    made_by("true", &[&maker("-J"), &maker("-udf")]);
}

#[test]
fn linux_on_udf_from_mkudffs() {
    let (stick, guest) = (with_tree(300, POSIX), Lab::new("udf-tree").boot([""; 0]));
    stick
        .sh(&format!("rm tree/large; {LIST} list tree tree; tar -C tree -Scf {:?} .", guest.path("tree.tar")))
        .succeeds();
    for options in ["-b 512", "-b 4096 -r 1.50 --ad long"] {
        let fill = "mount -o loop stick.img /mnt; tar -C /mnt -xf tree.tar; umount /mnt";
        guest
            .sh(format!("rm -f stick.img; truncate -s 128M stick.img; mkudffs {options} stick.img; {fill}"))
            .succeeds();
        std::fs::rename(guest.path("stick.img"), stick.path("stick.img"))
            .or_else(|_| std::fs::copy(guest.path("stick.img"), stick.path("stick.img")).map(drop))
            .unwrap();
        check(&stick, &Listing::of_referee(&stick.path("tree")));
    }
}

#[test]
fn the_mount_shows_no_link_that_leads_out_and_keeps_names_that_are_not_text() {
    let stick = Stick::new(&BLANK);
    let tree = r"mkdir -p t/d; cd t; echo in >file; echo odd >$'caf\xe9'; echo other >$'caf\xe8'; mkfifo pipe; chmod u+s file
        ln -s /etc/passwd absolute; ln -s .. up; ln -s .. d/top; ln -s d/top/.. chain; ln -s top/file d/fine";
    stick.sh(&format!("({tree}); mke2fs -qF -t ext4 -d t stick.img")).succeeds();
    let mounted = stick.mount("");
    let seen = r"cd mnt; for name in absolute up chain pipe; do refused stat $name; done; refused test -u file
        cat d/fine $'caf\xe9' $'caf\xe8'; LC_ALL=C ls -b";
    assert_eq!(stick.sh(seen).succeeds(), "in\nodd\nother\ncaf\\350\ncaf\\351\nd\nfile\nlost+found\n");
    mounted.end();
    for name in ["absolute", "up", "chain", "pipe"] {
        assert!(stick.log().contains(&format!("left out \"{name}\"")), "{}", stick.log());
    }
}

#[test]
fn names_that_differ_in_case_both_arrive_in_a_folder_that_ignores_case() {
    let (source, target) = (Stick::new(&BLANK), Stick::new(&crate::common::mount::EXFAT));
    source.sh("mkdir -p t/Dir t/dir; cd t; echo 1 >a; echo 2 >A; echo 3 >Dir/x; echo 4 >dir/x; mke2fs -qF -d . ../stick.img").succeeds();
    let mounted = target.mount("--write");
    let told = source.usbstack("cp -r ::/").arg(target.path("mnt")).fails(1);
    assert_eq!(told.matches("differs only in case; copied as").count(), 2, "{told}");
    assert_eq!(target.sh("find mnt -type f -exec cat {} + | sort").succeeds(), "1\n2\n3\n4\n");
    mounted.end();
}
