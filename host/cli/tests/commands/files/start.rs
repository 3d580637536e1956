use usbstack_testkit::Run;

use crate::common::Desk;

#[test]
fn a_stack_is_compiled_once() {
    let desk = Desk::exfat();
    let compiled = || desk.sh("USBSTACK_CACHE=cache $USBSTACK ls; find cache -type f -printf '%i %T@ %p\n' | sort");
    let first = compiled();
    assert!(first.contains(".compiled"), "{first}");
    assert_eq!(first, compiled());
}

#[test]
fn the_demo_runs_anywhere_and_leaves_nothing() {
    let desk = Desk::exfat();
    let tour = desk.usbstack(&["demo"]).env("TMPDIR", desk.path("")).succeeds();
    assert!(tour.contains("$ usbstack -i stick.img cat") && tour.contains("came back identical"), "{tour}");
    assert_eq!(desk.sh("ls -A"), "stick.img\n");
}

#[test]
fn bash_takes_the_completions() {
    let script = "source <($USBSTACK completions bash); COMP_WORDS=(usbstack mk) COMP_CWORD=1
        _usbstack usbstack mk usbstack; echo ${COMPREPLY[@]}";
    assert_eq!(Desk::exfat().sh(script), "mkdir\n");
}

#[test]
fn a_damaged_or_dangling_alias_in_the_cache_only_costs_time() {
    let script = "export USBSTACK_CACHE=cache; $USBSTACK ls; set -- cache/*.alias; test $# = 2
        cp $1 $2; $USBSTACK ls; refused cmp -s $1 $2
        rm $(ls -Sr cache/*.compiled | head -1); $USBSTACK ls";
    assert_eq!(Desk::holding(&[("file", b"x")]).sh(script), "file\n".repeat(3));
}
