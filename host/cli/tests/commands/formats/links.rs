use usbstack_testkit::Run;

use super::ext4;

const LINKS: &str =
    "mkdir d; echo in >file; chmod u+s file; mkfifo pipe; ln -s file link; ln -s .. d/top; ln -s top/link d/fine
    ln -s /etc/passwd absolute; ln -s .. up; ln -s d/top/.. chain; ln -s loop loop";

#[test]
fn ls_shows_links_and_cat_follows_those_that_stay_on_the_volume() {
    let desk = ext4(LINKS);
    let listing = desk.stick(&["ls", "-l"]).succeeds();
    assert!(listing.contains(" link -> file\n") && listing.contains(" pipe (a named pipe)\n"), "{listing}");
    assert_eq!(desk.stick(&["cat", "::/d/fine", "::/d/top/d/top/file"]).succeeds(), "in\nin\n");
    assert_eq!(
        desk.refusal(&["cat", "::/absolute"]),
        "::/absolute: absolute is a link to /etc/passwd, outside the volume"
    );
    for (path, cause) in
        [("::/chain", "outside the volume"), ("::/loop", "more than 40 links"), ("::/pipe", "named pipe")]
    {
        assert!(desk.refusal(&["cat", path]).contains(cause), "{path}");
    }
    assert_eq!(desk.sh("$USBSTACK sum -r ::/ 2>told | cut -c67-; grep -c '8 are left out' told"), "file\n1\n");
}

#[test]
fn cp_makes_only_the_links_that_stay_inside_the_copy() {
    let desk = ext4(LINKS);
    let told = desk.stick(&["cp", "-r", "--verify", "--manifest", "record", "::/", "out"]).fails(1);
    for name in ["absolute", "up", "chain", "pipe"] {
        assert!(told.contains(&format!("::/{name}: not copied")), "{told}");
    }
    let found = desk.sh("cd out; find . ! -type d -printf '%y %P %l\\n' | sort; refused test -u file");
    assert_eq!(found, "f file \nl d/fine top/link\nl d/top ..\nl link file\nl loop loop\n");
    assert_eq!(
        desk.sh("jq -r 'select(.type == \"link\") | .outcome' record | sort | uniq -c | xargs"),
        "4 copied 3 failed\n"
    );
    // The top of this copy is `d`.
    assert!(desk.stick(&["cp", "-r", "::/d", "out2"]).fails(1).contains("::/d/top: not copied"));
    assert!(desk.refusal(&["cp", "::/link", "alone"]).contains("it is a link to file"));
    assert!(desk.refusal(&["cp", "::/d/top/file", "through"]).contains("not a folder but a link to .."));
}

#[test]
fn no_link_leads_out_through_one_that_the_target_already_has() {
    // Whichever order they come in, one of these dangles when it is made.
    let desk = ext4("ln -s z/etc/passwd a; ln -s . z; ln -s . b; ln -s b/etc/passwd y; mkdir folder; echo x >folder/x");
    desk.sh("mkdir out elsewhere; ln -s /etc out/etc; ln -s ../elsewhere out/folder");
    let told = desk.stick(&["cp", "-r", "::/", "out"]).fails(1);
    assert_eq!(told.matches("through a link that the target already has").count(), 2, "{told}");
    assert_eq!(desk.sh("ls out elsewhere | xargs"), "elsewhere: out: b etc folder lost+found z\n");
}

#[test]
fn odd_names_and_holes_arrive_or_are_named() {
    let desk = ext4(r"echo 1 >a; echo 2 >A; echo 3 >'x\y'; echo 4 >$'caf\xe9'; truncate -s 1G holes; echo 5 >>holes");
    assert_eq!(desk.stick(&["cat", r"::/x\y", "::/caf?"]).succeeds(), "3\n4\n");
    assert!(desk.refusal(&["cp", "-r", "::/", "out"]).contains("not UTF-8"));
    assert_eq!(
        desk.sh(r"cd out; cat a A 'x\y' caf*; tail -c 2 holes; (($(stat -c %b holes) < 4096))"),
        "1\n2\n3\n4\n5\n"
    );
}

#[test]
fn a_second_run_finds_the_substitutes_of_the_first() {
    let desk = ext4(r"mkdir $'a\xe9' $'tab\t'; for n in 0 1 2; do echo $n >$(printf 'b\xe'$n); done; echo 3 >$'c\t'");
    desk.sh("refused $USBSTACK cp -ru ::/ out; rm out/b%E1; refused $USBSTACK cp -ru ::/ out");
    assert_eq!(desk.sh("cd out; cat b%E0 b%E1 b%E2 c_*; ls | wc -l"), "0\n1\n2\n3\n7\n");
}
