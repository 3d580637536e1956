//! Under `--json`, each error is also a line of JSON on stderr.

use serde_json::Value;
use usbstack_testkit::Run;

use crate::common::Desk;

#[test]
fn every_command_gives_its_error_a_kind_and_keeps_its_words_and_exit_code() {
    let desk = Desk::holding(&[("f", b"1")]);
    for (words, code, kind) in [
        ("ls ::/missing", 1, "not-found"),
        ("cat ::/", 1, "is-a-directory"),
        ("sum ::/missing", 1, "not-found"),
        ("cp ::/missing out", 1, "not-found"),
        ("cp a b", 2, "usage"),
        ("mkdir ::/f", 1, "exists"),
        ("rm ::/missing", 1, "not-found"),
        ("mv ::/missing ::/g", 1, "not-found"),
        ("format", 1, "invalid-argument"),
        ("dump out --fault bad-sector=5", 1, "device"),
        ("flash missing", 1, "not-found"),
        ("repair --fault unplug-command@8", 1, "disconnected"),
        ("info -d 1:2", 1, "no-disk"),
        ("ls --limit-memory 64K", 1, "limit"),
        ("ls --no-such-flag", 2, "usage"),
        ("gamepad --no-wait", 3, "no-disk"),
        ("serial", 1, "no-disk"),
        ("audit missing.wac", 1, "not-found"),
        ("mount missing", 1, "other"),
    ] {
        let words = Vec::from_iter(words.split(' '));
        let [plain, both] = [&[][..], &["--json"]].map(|json| {
            desk.sh("rm -f out");
            desk.stick(&words).args(json).fails(code)
        });
        let (json, text): (Vec<_>, Vec<_>) = both.lines().partition(|line| line.starts_with('{'));
        let [error] = &Vec::from_iter(json.iter().map(|line| line.parse::<Value>().unwrap()))[..] else {
            panic!("{both}")
        };
        assert_eq!(error["kind"], kind, "{words:?}: {both}");
        assert!(plain.contains(error["message"].as_str().unwrap()) && !plain.contains('{'), "{words:?}: {both}");
        assert!(code == 2 || text == Vec::from_iter(plain.lines()), "{words:?}: {both}");
    }
    let told = desk.usbstack(&["--json", "-i", "stick.img", "rm", "::/a\u{1b}"]).fails(1);
    assert_eq!(told.lines().last().unwrap().parse::<Value>().unwrap()["path"], "::/a\u{1b}");
}
