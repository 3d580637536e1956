//! What the command line accepts, and what it says of the rest.

use clap::{CommandFactory, Parser};
use usbstack_files::args::{Arguments, Command};

fn parse(line: &str) -> Result<Command, clap::Error> {
    Arguments::try_parse_from(["files"].into_iter().chain(line.split(' '))).map(|arguments| arguments.command)
}

#[track_caller]
fn bad_usage(line: &str) -> String {
    let error = parse(line).unwrap_err();
    assert_eq!(error.exit_code(), 2);
    error.to_string()
}

#[test]
fn every_path_that_is_changed_needs_its_colons() {
    for line in ["mkdir a", "mkdir -p ::/b /a", "rm -rf a ::/b", "rm ./a", "mv a ::/b", "mv ::/b a", "mv ::/b a ::/c"] {
        let message = bad_usage(line);
        assert!(message.contains("a path on the stick starts with ::/, as in ::/a"), "{message}");
        assert_eq!(message.contains("use cp, then rm"), line.starts_with("mv"), "{message}");
    }
    for line in ["mkdir ::/a ::b", "rm -r ::/a", "mv ::/a ::/b ::", "ls a", "cat a", "sum a"] {
        parse(line).unwrap();
    }
}

#[test]
fn a_lone_path_lacks_its_target() {
    for line in ["cp ::/a", "cp -r a", "mv ::/a"] {
        let message = bad_usage(line);
        assert!(message.starts_with("error: <TARGET> is missing") && message.contains("SOURCE>... <"), "{message}");
    }
    assert!(bad_usage("cp").contains("<SOURCE>...\n  <TARGET>"));
    let Ok(Command::Cp(cp)) = parse("cp a b ::/c -r") else { panic!("not a cp") };
    assert_eq!((cp.sources.join(" "), &*cp.target), ("a b".into(), "::/c"));
}

#[test]
fn the_help_of_format_explains_its_flags() {
    let mut command = Arguments::command();
    command.build();
    let help = command.find_subcommand_mut("format").unwrap().render_help().to_string();
    let help = help.split_whitespace().collect::<Vec<_>>().join(" ");
    for text in ["exfat, fat12, fat16, fat32", "vfat", "a power of two", "format needs it if there are several"] {
        assert!(help.contains(text), "{text} in {help}");
    }
}
