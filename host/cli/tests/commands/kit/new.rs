use usbstack_testkit::Run;

use crate::common::Folder;

#[test]
fn a_project_has_its_name_and_our_libraries_and_replaces_nothing() {
    let folder = Folder::default();
    folder.usbstack("new pad my/own-pad").succeeds();
    let description = String::from_utf8(folder.read("my/own-pad/driver.toml")).unwrap();
    assert!(description.starts_with("name = \"example:own-pad\"\nkind = \"gamepad-transport\"\n"), "{description}");
    assert!(folder.join("my/own-pad/usbstack/components/lib/input/src/lib.rs").exists());

    assert!(folder.usbstack("new application tree").fails(1).contains("tree exists and is not empty"));
    assert!(!folder.join("tree/Cargo.toml").exists());
    for (name, cause) in
        [("My_FS", "use lower-case words"), ("..", "cannot name a project"), ("monolith", "already use")]
    {
        assert!(folder.usbstack(&format!("new file-system {name}")).fails(2).contains(cause), "{name}");
    }
}

#[test]
fn a_project_takes_the_name_of_an_empty_folder_that_it_is_made_in() {
    let folder = Folder::default();
    std::fs::create_dir(folder.join("my-fs")).unwrap();
    folder.usbstack("new file-system .").current_dir(folder.join("my-fs")).succeeds();
    assert!(folder.read("my-fs/driver.toml").starts_with(b"name = \"example:my-fs\""));
}
