//! Names that other systems write: other normal forms and other code pages.

use usbstack_fat::Fat;
use usbstack_native_tests::volumes::Files;
use usbstack_storage::{EntryKind, ErrorKind, FileSystem, Times, Volume};
use usbstack_testkit::{Run, bash};

use crate::image::{Disk, Image, MIB, fat, open, refused};

on_both!(a_name_is_found_in_either_normal_form, a_writer_that_names_both_forms_gets_two_files);

const FORMS: [[&str; 2]; 3] =
    [["/Björk", "/Bjo\u{308}rk"], ["/한", "/\u{1112}\u{1161}\u{11ab}"], ["/é-e\u{301}", "/e\u{301}-é"]];

fn a_name_is_found_in_either_normal_form<V: Volume>(image: &Image<V>) {
    for [stored, typed] in FORMS.into_iter().flat_map(|[one, other]| [[one, other], [other, one]]) {
        image.change(|fs| fs.put(stored, b"old"));
        assert_eq!(image.reader().get(typed).unwrap(), b"old");
        assert_eq!(image.reader().get(&typed.to_uppercase()).unwrap(), b"old");
        refused(image.writer().make(typed, EntryKind::File), ErrorKind::Exists);
        image.change(|fs| fs.put(typed, b"new"));
        assert_eq!(image.reader().tree(), [(typed.into(), Some(b"new".into()))].into());
        image.change(|fs| fs.resolve(stored).and_then(|entry| fs.remove(entry.id)));
    }
    image.change(|fs| fs.put("/Björk", b"x"));
    refused(image.reader().get("/Bjork"), ErrorKind::NotFound);
}

fn a_writer_that_names_both_forms_gets_two_files<V: Volume>(image: &Image<V>) {
    for _ in 0..2 {
        image.change(|fs| FORMS[0].iter().try_for_each(|path| fs.put(path, path.as_bytes()).map(drop)));
        assert_eq!(image.reader().entries().0.len(), 2);
        assert!(FORMS[0].iter().all(|path| image.reader().get(path).unwrap() == path.as_bytes()));
    }
    image.fsck();
}

/// A volume whose files have only short names, which iconv has encoded. Each holds its own name.
fn with_short_names(code_page: &str, names: &[&str]) -> Image<Fat<Disk>> {
    let image = fat(MIB, &[]);
    let ids: Vec<_> = image.change(|fs| {
        (0..).zip(names).map(|(index, name)| Ok(fs.put(&format!("/{index}.TXT"), name.as_bytes())?.id)).collect()
    });
    for (id, name) in ids.into_iter().zip(names) {
        let hex = bash(&format!("printf '{name}' | iconv -t CP{code_page} | od -An -tx1")).succeeds();
        let mut bytes: Vec<_> = hex.split_whitespace().map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect();
        bytes[0] = if bytes[0] == 0xE5 { 5 } else { bytes[0] };
        image.poke(id, &bytes);
    }
    image
}

/// Some end in a backslash, two differ only in the case of a second byte, and one starts with 0xE5.
const JAPANESE: &[&str] = &["写真", "表", "想", "善", "ソフト", "ｶﾅ", "蕁"];

#[test]
fn short_names_are_read_in_the_code_page_that_is_set() {
    let cases: [(_, &[_]); 7] = [
        ("932", JAPANESE),
        ("936", &["照片", "乗"]),
        ("949", &["사진", "똠"]),
        ("950", &["功蓋", "照片"]),
        ("850", &["ØÕÊ"]),
        ("866", &["ФОТО"]),
        ("874", &["ภาพ"]),
    ];
    for (code_page, names) in cases {
        let image = with_short_names(code_page, names);
        let mut fs = open(&Fat(image.disk.clone()).with_code_page(Some(code_page)), false).unwrap();
        assert_eq!(
            fs.tree(),
            names.iter().map(|name| (format!("/{name}.TXT"), Some(name.as_bytes().into()))).collect()
        );
        assert!(names.iter().all(|name| fs.get(&format!("/{name}.txt")).unwrap() == name.as_bytes()));
    }
}

#[test]
fn in_the_wrong_code_page_every_listed_name_can_still_be_typed() {
    let image = with_short_names("932", JAPANESE);
    for code_page in [None, Some("874"), Some("949")] {
        let mut fs = open(&Fat(image.disk.clone()).with_code_page(code_page), false).unwrap();
        let tree = fs.tree();
        assert_eq!(tree.len(), JAPANESE.len());
        for (path, content) in tree {
            assert!(!path.contains(['\\', '\u{fffd}']) && !path.contains(char::is_control), "{path}");
            assert_eq!(fs.get(&path).ok(), content);
        }
    }
    assert_eq!(image.reader().get("/ò%5C.TXT").unwrap(), "表".as_bytes());
}

#[test]
fn an_unknown_code_page_is_refused_with_the_known_ones() {
    for setting in ["1252", "sjis", ""] {
        let driver = Fat(fat(MIB, &[]).disk).with_code_page(Some(setting));
        let message = refused(open(&driver, false), ErrorKind::InvalidArgument);
        assert!(message.contains(&format!("{setting:?}")) && message.ends_with("932, 936, 949, 950"), "{message}");
    }
}

#[test]
fn a_name_that_is_not_unicode_is_found_as_it_is_listed() {
    let image = crate::image::exfat(8 * MIB, &[]);
    let id = image.change(|fs| fs.create(fs.info().root, "ab", EntryKind::File, Times::default())).id;
    image.edit_set(id, |set| set[66..68].copy_from_slice(&0xD800u16.to_le_bytes()));
    assert_eq!(image.reader().resolve("/\u{fffd}b").unwrap().id, id);
}
