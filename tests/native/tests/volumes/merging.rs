//! Small files that lie close together share commands, and a fault among them still costs only its own file.

use std::cell::RefCell;

use usbstack_files::Reader;
use usbstack_native_tests::scsi::Rig;
use usbstack_native_tests::volumes::{Files, Workload};
use usbstack_storage::{Entry, EntryKind, ErrorKind, FileRange, FileSystem, Form, Payload, Result, Times, Volume};
use usbstack_testkit::noise;

use crate::image::Image;
use crate::stick::{plug, spoil};

const FILES: u64 = 60;

fn content(number: u64) -> Vec<u8> {
    noise(number, 600 + 131 * number as usize)
}

fn put_all(fs: &mut impl FileSystem) -> Vec<Entry> {
    let files = Vec::from_iter((0..FILES).map(|number| fs.put(&format!("/{number}"), &content(number)).unwrap()));
    fs.flush().unwrap();
    files
}

/// Reads the first of `files`, with the others as hints.
fn read_first(fs: &mut impl FileSystem, files: &[Entry]) -> Result<Vec<u8>> {
    let next = Vec::from_iter(files[1..].iter().map(|file| FileRange { file: file.id, offset: 0, length: 1 << 20 }));
    let mut bytes = Vec::new();
    loop {
        match fs.read_data(files[0].id, bytes.len() as u64, 1 << 20, Form::Held, &next)? {
            data if data.is_empty() => return Ok(bytes),
            data => bytes.extend_from_slice(&data),
        }
    }
}

fn commands(rig: &Rig) -> u64 {
    rig.counts().commands
}

fn neighbours_share_commands<V: Volume>(image: &Image<V>) {
    let (rig, mut fs) = plug(image, &[]);
    let at_start = commands(&rig);
    let files = put_all(&mut fs);
    let written = commands(&rig);
    assert!(written - at_start < FILES / 2, "{} commands to write", written - at_start);
    (0..FILES).for_each(|number| assert!(read_first(&mut fs, &files[number as usize..]).unwrap() == content(number)));
    assert!(commands(&rig) - written < FILES / 10, "{} commands to read", commands(&rig) - written);
    image.fsck();
}

fn a_bad_sector_in_a_merged_read_costs_only_its_file<V: Volume>(image: &Image<V>) {
    let (rig, mut fs) = plug(image, &[]);
    let files = put_all(&mut fs);
    // One in a file, and one in the slack after another.
    spoil(&rig, &[image.find(&content(20)) + 512, image.find(&content(1)) + 1024]);
    for number in 0..FILES {
        let expected = if number == 20 { Err(ErrorKind::Device) } else { Ok(content(number)) };
        assert!(read_first(&mut fs, &files[number as usize..]).map_err(|error| error.kind) == expected, "{number}");
    }
}

/// As `cp` reads a folder's files, in folders of five.
fn a_walk_merges_across_folders_and_loses_only_a_bad_file<V: Volume>(image: &Image<V>) {
    let (rig, mut fs) = plug(image, &[]);
    let root = fs.info().root;
    for number in 0..FILES / 5 {
        fs.create(root, &number.to_string(), EntryKind::Directory, Times::default()).unwrap();
    }
    (0..FILES).for_each(|number| drop(fs.put(&format!("/{}/{number}", number / 5), &content(number)).unwrap()));
    fs.flush().unwrap();
    let fs = RefCell::new(fs);
    let walk = || {
        let (mut reader, mut outcomes) = (Reader::new(Form::Held, |_| {}), Vec::new());
        for folder in reader.enter(&fs, root).unwrap().0 {
            for file in reader.enter(&fs, folder.id).unwrap().0 {
                let mut bytes = Vec::new();
                let read = reader.read(&fs, &file, |piece| {
                    bytes.extend_from_slice(piece);
                    Ok(())
                });
                outcomes.push(read.map(|()| bytes).map_err(|error| error.kind));
            }
        }
        outcomes
    };
    let (mut expected, at_start) = (Vec::from_iter((0..FILES).map(content).map(Ok)), commands(&rig));
    assert!(walk() == expected);
    assert!(commands(&rig) - at_start < FILES / 10, "{} commands to read", commands(&rig) - at_start);
    spoil(&rig, &[image.find(&content(20)) + 512, image.find(&content(1)) + 1024]);
    expected[20] = Err(ErrorKind::Device);
    assert!(walk() == expected);
}

fn a_merged_read_sees_each_later_write<V: Volume>(image: &Image<V>) {
    let (_rig, mut fs) = plug(image, &[]);
    let files = put_all(&mut fs);
    for number in 1..FILES as usize {
        read_first(&mut fs, &files[number - 1..]).unwrap();
        fs.write(files[number].id, 0, &Payload::Bytes(vec![7; 512])).unwrap();
        let expected = [&[7; 512], &content(number as u64)[512..]].concat();
        assert!(read_first(&mut fs, &files[number..]).unwrap() == expected, "{number}");
    }
}

fn random_changes_agree_with_the_model<V: Volume>(image: &Image<V>) {
    let ((_rig, mut fs), mut workload) = (plug(image, &[]), Workload::new(15, 12_000));
    workload.run(&mut fs, 600);
    assert!(fs.tree() == *workload.tree() && image.reader().tree() == *workload.tree());
    image.fsck();
}

on_both_with_4k_clusters!(
    neighbours_share_commands,
    a_bad_sector_in_a_merged_read_costs_only_its_file,
    a_walk_merges_across_folders_and_loses_only_a_bad_file,
    a_merged_read_sees_each_later_write,
    random_changes_agree_with_the_model,
);
