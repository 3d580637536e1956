//! Writing: what is refused, and what it asks of the disk.

use usbstack_native_tests::volumes::Files;
use usbstack_storage::{Attributes, EntryKind, ErrorKind, FileSystem, Form, Payload, Times, Volume};
use usbstack_testkit::{Call, Run, noise, tool};

use crate::image::{Image, MIB, refused};

on_both!(
    refused_changes_leave_the_disk_as_it_was,
    a_full_volume_keeps_its_files_and_every_cluster_can_be_used,
    a_dirty_volume_is_readable_and_writable_once_repaired,
    a_sized_file_takes_a_gap_that_holds_it_whole,
    aligned_payloads_go_down_whole_and_once,
    many_small_copies_cost_about_one_write_each,
    ids_last_while_their_folder_grows_and_moves,
    a_name_can_change_its_case,
    the_longest_name_passes_fsck_wherever_in_a_sector_it_falls,
);

fn writes(calls: &[Call]) -> Vec<usize> {
    calls.iter().filter_map(|call| if let Call::Write { data, .. } = call { Some(data.len()) } else { None }).collect()
}

fn refused_changes_leave_the_disk_as_it_was<V: Volume>(image: &Image<V>) {
    let (file, other) = image.change(|fs| Ok((fs.put("/Résumé", b"old")?.id, fs.put("/other", b"")?.id)));
    image.disk.take_calls();
    image.change(|fs| {
        let root = fs.info().root;
        for name in ["", ".", "..", "a/b", "a\\b", "a:b", "what?", "a\nb", "a\0", "dot.", "space ", &"🙂".repeat(128)]
        {
            refused(fs.create(root, name, EntryKind::File, Times::default()), ErrorKind::InvalidName);
            refused(fs.rename(file, root, name, true), ErrorKind::InvalidName);
        }
        assert!(refused(fs.make("/RÉSUMÉ", EntryKind::File), ErrorKind::Exists).contains("\"Résumé\" already exists"));
        refused(fs.rename(other, root, "résumé", false), ErrorKind::Exists);
        refused(fs.set_size(file, 37 * MIB), ErrorKind::NoSpace);
        refused(fs.write(file, 37 * MIB, &Payload::Zeros(1)), ErrorKind::NoSpace);
        assert!(fs.write(file, u64::MAX, &Payload::Zeros(9)).is_err());
        refused(fs.write(root, 0, &Payload::Zeros(1)), ErrorKind::IsADirectory);
        refused(fs.make("/other/x", EntryKind::File), ErrorKind::NotADirectory);
        refused(fs.remove(root), ErrorKind::InvalidArgument);
        Ok(())
    });
    refused(image.reader().remove(file), ErrorKind::ReadOnly);
    assert_eq!(writes(&image.disk.take_calls()), [0_usize; 0]);
}

fn a_full_volume_keeps_its_files_and_every_cluster_can_be_used<V: Volume>(image: &Image<V>) {
    image.change(|fs| {
        let (old, filler) = (fs.put("/old", &noise(1, 5000))?.id, fs.make("/filler", EntryKind::File)?);
        let free = fs.free_space()?;
        fs.set_size(filler, free)?;
        assert!(refused(fs.write(old, 5000, &Payload::Zeros(200)), ErrorKind::NoSpace).contains("full"));
        refused(fs.make("/folder", EntryKind::Directory), ErrorKind::NoSpace);
        refused(fs.rename(old, fs.info().root, &"n".repeat(255), false), ErrorKind::NoSpace);
        assert_eq!((fs.free_space()?, fs.get("/old")?), (0, noise(1, 5000)));
        // Space that was freed since the last flush can be used at once.
        fs.remove(filler).and(fs.put("/new", &noise(2, 9000)))
    });
    assert_eq!(image.reader().tree().into_values().collect::<Vec<_>>(), [Some(noise(2, 9000)), Some(noise(1, 5000))]);
    image.fsck();
}

fn a_dirty_volume_is_readable_and_writable_once_repaired<V: Volume>(image: &Image<V>) {
    image.change(|fs| fs.put("/flushed", b"x"));
    image.writer().put("/dropped", b"y").unwrap();
    assert!(image.reader().info().dirty);
    assert_eq!(image.reader().tree(), [("/flushed".into(), Some(b"x".into()))].into());
    assert!(refused(image.open(true), ErrorKind::ReadOnly).contains("it needs repair"));
    tool(image.fsck).arg("-y").arg(image.path()).output().unwrap();
    image.change(|fs| fs.put("/later", b"z"));
    tool(image.fsck).arg("-n").arg(image.path()).succeeds();
}

fn a_sized_file_takes_a_gap_that_holds_it_whole<V: Volume>(image: &Image<V>) {
    let sizes = [("/a", 2048), ("/b", 1), ("/c", 8192), ("/d", 1)];
    let [a, _, c, _] = image.change(|fs| Ok(sizes.map(|(path, size)| fs.put(path, &noise(1, size)).unwrap().id)));
    let gap = image.first_cluster(c);
    image.change(|fs| fs.remove(a).and(fs.remove(c)));
    let id = image.change(|fs| fs.put("/e", &noise(2, 5000))).id;
    assert_eq!(image.peek(image.geometry().unwrap().offset(gap), 5000), noise(2, 5000));
    assert_eq!(image.reader().read(id, 0, 5000, Form::Held, &[]).unwrap().len(), 5000);
}

fn aligned_payloads_go_down_whole_and_once<V: Volume>(image: &Image<V>) {
    image.disk.take_calls();
    image.change(|fs| fs.put("/file", &noise(1, (2 << 20) + 70_000)));
    let large: Vec<_> = writes(&image.disk.take_calls()).into_iter().filter(|&length| length > 32 << 10).collect();
    assert_eq!(large, [1 << 20, 1 << 20, 70_144]);
}

fn many_small_copies_cost_about_one_write_each<V: Volume>(image: &Image<V>) {
    let copy =
        |fs: &mut V::FileSystem| (0..1000).try_for_each(|index| fs.put(&format!("/d/{index}.txt"), b"x").map(drop));
    image.change(|fs| fs.make("/d", EntryKind::Directory).and(copy(fs)));
    image.disk.take_calls();
    image.change(copy);
    let calls = image.disk.take_calls();
    assert!(writes(&calls).len() < 1250 && calls.iter().filter(|call| **call == Call::Flush).count() < 10);
    image.fsck();
}

fn ids_last_while_their_folder_grows_and_moves<V: Volume>(image: &Image<V>) {
    let (folder, entries) = image.change(|fs| {
        let folder = fs.make("/a", EntryKind::Directory)?;
        let entries = (1..40).map(|index| fs.put(&format!("/a/{}", "n".repeat(6 * index)), &b"x"[..index / 20]));
        Ok((folder, entries.collect::<Result<Vec<_>, _>>()?))
    });
    image.change(|fs| fs.make("/b", EntryKind::Directory).and_then(|to| fs.rename(folder, to, "c", false)));
    let mut fs = image.reader();
    for entry in entries {
        assert_eq!(fs.resolve(&format!("/b/c/{}", entry.name)).as_ref(), Ok(&entry));
        assert_eq!(fs.stat(entry.id), Ok(entry));
    }
    image.fsck();
}

fn a_name_can_change_its_case<V: Volume>(image: &Image<V>) {
    let (mut entry, attributes) = (image.change(|fs| fs.put("/name", b"x")), Attributes::HIDDEN | Attributes::SYSTEM);
    image.change(|fs| fs.set_attributes(entry.id, attributes));
    for name in ["NAME", "Name", "Name", "name"] {
        entry = image.change(|fs| fs.rename(entry.id, fs.info().root, name, false));
        assert_eq!(image.reader().tree(), [(format!("/{name}"), Some(b"x".into()))].into());
        assert_eq!(entry.attributes, attributes);
        image.fsck();
    }
}

fn the_longest_name_passes_fsck_wherever_in_a_sector_it_falls<V: Volume>(image: &Image<V>) {
    image.change(|fs| {
        for before in 0..16 {
            fs.make(&format!("/{before}"), EntryKind::Directory)?;
            for name in (0..before).map(|index| index.to_string()).chain(["n".repeat(255)]) {
                fs.make(&format!("/{before}/{name}"), EntryKind::File)?;
            }
        }
        Ok(())
    });
    image.fsck();
}
