#![no_main]

use std::ffi::OsString;

use clap::Parser;
use usbstack_allocator as _;
use usbstack_files::args::{Arguments, escape_operands};

usbstack_app::main!(
    |words: Vec<String>| {
        let mut words: Vec<_> = words.into_iter().map(OsString::from).collect();
        escape_operands(&mut words);
        Arguments::try_parse_from(words)
    },
    |arguments| usbstack_files::run(&usbstack_storage::ShortcutVolume, arguments)
);
