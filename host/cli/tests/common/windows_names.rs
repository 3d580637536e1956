//! A stick whose names are dangerous on Windows.

use usbstack_testkit::Run;

use super::Desk;

/// Each with the substitute that it gets, or the start of that.
const FILES: [(&str, &str); 13] = [
    ("CON", "_CON~"),
    ("NUL.txt", "_NUL~"),
    ("aux.tar.gz", "_aux.tar~"),
    ("COM1 .txt", "_COM1 ~"),
    ("a:stream", "a_stream~"),
    ("C:", "C_~"),
    ("C:x", "C_x~"),
    (r"..\escaped", ".~"),
    (r"\\.\NUL", "__~"),
    ("a.", "a_~"),
    ("a ", "a_~"),
    ("what?.txt", "what_~"),
    ("LPT1/inner", "_LPT1~"),
];

/// Copies them to a folder with `cp`, which runs `command` with these words. Each must arrive whole, under a safe name.
pub fn check_dangerous_names(command: impl Fn(&Desk, &[&str]) -> std::process::Command) {
    let desk = Desk::new(16 << 20, &["true"]);
    for name in FILES.map(|(name, _)| name).into_iter().chain(["a", "CONSOLE"]) {
        desk.write(&format!("t/{name}"), name.as_bytes());
    }
    desk.sh(r"ln -s '..\..\escaped' t/up; ln -s NUL t/device; mke2fs -qF -t ext4 -d t stick.img; mkdir -p top/out");
    let told = command(&desk, &["cp", "-r", "::/", "top/out"]).fails(1);
    for (name, start) in FILES {
        let (outer, inner) =
            name.split_once('/').map_or((name, String::new()), |(outer, inner)| (outer, format!("/{inner}")));
        let line = told.lines().find(|line| line.starts_with(&format!("usbstack: ::/{outer}: ")));
        let (_, substitute) =
            line.and_then(|line| line.split_once("; copied as ")).unwrap_or_else(|| panic!("{name}: {told}"));
        assert!(substitute.starts_with(start), "{name} became {substitute}");
        assert_eq!(desk.read(&format!("top/out/{substitute}{inner}")), name.as_bytes());
    }
    for link in ["up", "device"] {
        assert!(told.contains(&format!("::/{link}: not copied")), "{told}");
    }
    assert_eq!([desk.read("top/out/a"), desk.read("top/out/CONSOLE")], [&b"a"[..], b"CONSOLE"]);
    assert_eq!(told.lines().count(), FILES.len() + 2, "{told}");
    assert_eq!(desk.sh("find top -type f -o -type l | wc -l; ls top"), format!("{}\nout\n", FILES.len() + 2));
}
