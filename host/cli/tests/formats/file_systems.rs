//! Each image gives its referee's names, bytes and times, or an error that names what is not supported.

use std::path::Path;

use usbstack_testkit::{Run, bash};

use crate::images::unpack;
use crate::lab::Lab;
use crate::listing::{Item, LIST, Listing};

/// `MOUNT` mounts `$image` at `mnt`. An image that it refuses gets no listing.
fn referee(mount: &str, names: &[String]) -> String {
    format!(
        r#"{LIST}
        mkdir -p mnt
        for image in {}; do
            if ({mount}) >"$image.said" 2>&1; then list mnt "$image"; umount mnt; fi
        done"#,
        names.join(" ")
    )
}

fn compare(folder: &Path, names: &[String], adjust: impl Fn(&mut Listing, &mut Listing)) {
    let mut faults = Vec::new();
    for name in names {
        let (image, (mut ours, told)) = (folder.join(name), Listing::of_ours(&folder.join(name)));
        println!("{name}: {} entries", ours.0.len());
        told.iter().for_each(|line| println!("    {line}"));
        let is_named = |line: &&String| line.ends_with("is not supported");
        faults.extend(told.iter().filter(|line| !is_named(line) && !line.starts_with("usbstack: warning: ")).cloned());
        if !folder.join(format!("{name}.list")).exists() {
            println!("    the referee refuses it");
            continue;
        }
        let mut theirs = Listing::of_referee(&image);
        adjust(&mut theirs, &mut ours);
        let unsupported = Vec::from_iter(
            told.iter().filter(is_named).filter_map(|line| line.split(": ").nth(1)?.strip_prefix("::/")),
        );
        let mut differences = ours.differences(&theirs);
        differences.retain(|path, _| !unsupported.iter().any(|excused| Path::new(path).starts_with(excused)));
        faults.extend(differences.iter().take(12).map(|(path, sides)| format!("{name}, {path}: {sides}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let judged = names.iter().filter(|name| folder.join(format!("{name}.list")).exists()).count();
    assert!(judged > names.len() * 3 / 4, "the referee read only {judged} images");
}

fn on_this_machine(format: &str, mount: &str, adjust: impl Fn(&mut Listing, &mut Listing)) {
    let folder = tempfile::tempdir().unwrap();
    let names = unpack(format, folder.path());
    bash(&referee(mount, &names)).current_dir(&folder).succeeds();
    compare(folder.path(), &names, adjust);
}

#[test]
fn ntfs_reads_as_with_ntfs_3g() {
    let mount = r#"
        start=$([[ $(blkid -po value -s TYPE "$image") ]] || partx -go START -n 1 "$image")
        dd if="$image" of=volume bs=1M skip=$((start * 512)) iflag=skip_bytes conv=sparse status=none
        ntfs-3g -o ro volume mnt"#;
    on_this_machine("ntfs", mount, |theirs, ours| {
        // It shows a folder that is kept in the cloud as a link that leads nowhere, and a junction by its absolute path.
        let is_unread = |item: &Item| item.content.starts_with("unsupported reparse tag");
        let unread = Vec::from_iter(theirs.0.extract_if(.., |_, item| is_unread(item)).map(|(path, _)| path));
        ours.0.retain(|path, _| !unread.iter().any(|folder| Path::new(path).starts_with(folder)));
        for (path, item) in &mut theirs.0 {
            if let Some((_, from_root)) = item.content.split_once("/mnt/") {
                item.content = "../".repeat(path.matches('/').count()) + from_root;
            }
        }
    });
}

/// On a copy, since Linux replays a journal by writing.
#[test]
fn ext_reads_as_in_linux() {
    on_this_machine(
        "ext",
        r#"cp --sparse=always "$image" volume && mount -o ro,noatime "$(losetup -f --show volume)" mnt; status=$?; losetup -j volume -O NAME -n | xargs -r losetup -d; exit $status"#,
        |_, _| {},
    );
}

#[test]
fn iso9660_and_udf_read_as_in_linux() {
    let guest = Lab::new("optical").boot([""; 0]);
    for format in ["iso9660", "udf"] {
        let names = unpack(format, &guest.path(format));
        let mount = format!(r#"mount -t {format} -o loop,ro,unhide,iocharset=utf8 "$image" mnt"#);
        guest.sh(format!("cd {format}; {}", referee(&mount, &names))).succeeds();
        compare(&guest.path(format), &names, |_, _| {});
    }
}
