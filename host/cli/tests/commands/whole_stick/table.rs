use usbstack_testkit::Run;

use super::noisy;
use crate::common::{Desk, IMAGE};

/// `sound TABLE TYPE` has other people's tools look at the stick.
const SOUND: &str = r#"sound() {
    test "$(wipefs -i -O type stick.img | sort -u | xargs)" = "$(test $1 = gpt && echo PMBR gpt || echo dos)"
    sfdisk --verify stick.img >said 2>&1; grep -q 'No errors detected' said
    if [ $1 = gpt ]; then sgdisk -v stick.img >said 2>&1; grep -q 'No problems found' said; refused grep -iE 'caution|warning' said; fi
    read -r start size < <(sfdisk -J stick.img | jq -r '.partitiontable.partitions | select(length == 1)[0] | "\(.start) \(.size)"')
    test $start = 2048 -a $((size % 2048)) = 0 -a $((size + 4096)) -ge $(($(wc -c <stick.img) / 512 / 2048 * 2048))
    dd if=stick.img of=volume bs=1M skip=1 count=$((size / 2048)) conv=sparse status=none
    test "$(wipefs -i -O type volume | grep -v dos | sort -u)" = $2; fsck.$2 -n volume
}
"#;

#[test]
fn no_tool_finds_fault_or_an_old_signature_whatever_the_stick_held() {
    Desk::exfat().sh(&format!(
        r#"{SOUND}
        for old in true 'mkfs.exfat stick.img' 'mkfs.ext4 -q stick.img' 'mkfs.ntfs -qFQ stick.img' 'mkswap stick.img' \
            'sgdisk -n 1:0:+8M -n 2:0:0 stick.img' 'sgdisk -n 1:0:0 stick.img; dd if=/dev/zero of=stick.img count=2 conv=notrunc' \
            'printf ",8M\n,,E\n,\n" | sfdisk stick.img' 'head -c 41M /dev/urandom >stick.img'; do
            for new in 'mbr vfat' 'gpt exfat'; do
                rm stick.img; truncate -s $((40 * 1048576 + 1536)) stick.img; eval "$old" >/dev/null 2>&1
                $USBSTACK format -y --table ${{new% *}} -t ${{new#* }}; sound $new
            done
        done
        echo text >f; $USBSTACK cp f ::/; $USBSTACK cat ::/f | cmp - f"#
    ));
}

#[test]
fn the_type_the_ids_and_large_sectors_are_as_other_systems_expect() {
    let desk = Desk::new(600 << 20, &["true"]);
    let field = |flags: &str, field: &str| {
        desk.sh(&format!("$USBSTACK format -y {flags}; sfdisk -J stick.img | jq -r .partitiontable.{field}"))
    };
    for (format, kind) in [("fat32", "c\n"), ("fat16", "e\n"), ("exfat", "7\n")] {
        assert_eq!(field(&format!("--table MBR -t {format}"), "partitions[0].type"), kind);
    }
    for table in ["--table mbr", "--table gpt"] {
        assert_ne!(field(table, "id"), field(table, "id"));
        let listed =
            desk.sh(&format!("$USBSTACK --stick-sector-size 4096 format -y {table}; fdisk -b 4096 -l stick.img 2>&1"));
        assert!(listed.lines().last().unwrap().contains(" 256 ") && !listed.contains("GPT "), "{listed}");
        desk.sh("$USBSTACK --stick-sector-size 512 format -y --table mbr");
    }
}

#[test]
fn refused_options_cost_nothing() {
    let desk = Desk::holding(&[("f", b"content")]);
    let before = desk.read(IMAGE);
    for flags in ["-L much-too-long-for-a-label", "-t fat32", "-t ntfs", "--cluster-size 3000"] {
        desk.sh(&format!("refused $USBSTACK format -y --table gpt --wipe {flags}"));
        assert!(desk.read(IMAGE) == before, "{flags}");
    }
    desk.stick(&["format", "-y", "--table", "mbr", "--partition", "1"]).fails(2);
    assert!(Desk::new(3 << 40, &["true"]).stick(&["format", "-y", "--table", "mbr"]).fails(1).contains("needs a GPT"));
}

#[test]
fn wipe_zeroes_what_is_erased_and_no_more() {
    noisy(24).sh(&format!(
        r"{SOUND} printf ',8M\n,\n' | sfdisk -q --wipe never stick.img; cp stick.img before
        $USBSTACK format -y --wipe --partition 2
        cmp -i 512 -n 9436672 before stick.img; cmp -i 14680064:0 -n 10485760 stick.img /dev/zero
        $USBSTACK format -y --wipe --table mbr; sound mbr exfat
        cmp -i 5242880:0 -n 19922944 stick.img /dev/zero"
    ));
}

#[test]
fn a_bad_sector_where_nothing_is_needed_does_not_stop_it() {
    noisy(24).sh(&format!("{SOUND} $USBSTACK --fault bad-sector=700 format -y --table gpt; sound gpt exfat"));
}

#[test]
fn a_small_partition_of_an_installer_is_not_formatted_in_silence() {
    let told =
        Desk::new(64 << 20, &["true"]).sh("mkdir tree; echo x >tree/x; mkfs.fat -C -n BOOT boot.img 4096 >/dev/null
        xorriso -as mkisofs -quiet -append_partition 2 0x0c boot.img -o hybrid.iso tree 2>/dev/null
        $USBSTACK flash -y hybrid.iso 2>/dev/null; $USBSTACK format -y --partition 2 2>&1");
    for part in ["this erases partition 2", "FAT12 \"BOOT\"", "only 4.0 MiB of the stick's 64.0 MiB", "--table mbr"] {
        assert!(told.contains(part), "{part} in {told}");
    }
    let desk = Desk::new(8 << 20, &["sgdisk", "-n1:0:0", "-t1:ef00"]);
    assert!(desk.refusal(&["format", "-y"]).ends_with("with --partition; or erase the whole stick with --table mbr"));
}
