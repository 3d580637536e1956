//! The check, against each way to reach past a slot.

use usbstack_compose::{Composer, Slot};

use super::forge::{BLOCK, DEVICE, RUN, VOLUME, component};

const STACK: &str = "
    let transport = new test:transport { ... };
    let fs = new test:fs { block: transport.block, ... };
    let app = new test:app { volume: fs.volume, ... };
    export app.run;";
const TRACED: &str = "
    let tracer = new test:tracer { ... };
    let transport = new test:transport { device: tracer.device, ... };
    let fs = new test:fs { block: transport.block, ... };
    let app = new test:app { volume: fs.volume, ... };
    export app.run;";
const STDOUT: &str = "wasi:cli/stdout@0.2.0";
const STDERR: &str = "wasi:cli/stderr@0.2.6";
const FOLDERS: &str = "wasi:filesystem/preopens@0.2.0";
const TIMER: &str = "wasi:clocks/monotonic-clock@0.2.0";
const TRANSFERS: &str = "wasi:usb/transfers@0.2.1";
const SOCKETS: &str = "wasi:sockets/tcp@0.2.0";

/// An honest part's imports and exports.
fn honest(package: &str) -> (&'static str, &'static str) {
    match package {
        "test:tracer" => (DEVICE, DEVICE),
        "test:transport" => (DEVICE, BLOCK),
        "test:fs" => (BLOCK, VOLUME),
        _ => (VOLUME, RUN),
    }
}

fn composer(body: &str) -> Composer {
    let used =
        ["test:tracer", "test:transport", "test:fs", "test:app"].into_iter().filter(|package| body.contains(package));
    used.fold(Composer::new(&[]), |composer, package| {
        let (import, export) = honest(package);
        composer.dep(package, component(&[import], &[export]))
    })
}

fn verdict(composer: Composer, body: &str) -> Result<(), String> {
    composer.compose("test.wac", &format!("package test:stack; {body}")).map(drop).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_refused(composer: Composer, body: &str, package: &str, import: &str) {
    let refusals = composer.audit("test.wac", &format!("package test:stack; {body}")).unwrap().refusals;
    let expected = format!("{package} imports {import}, ");
    assert!(refusals.iter().any(|refusal| refusal.to_string().contains(&expected)), "{expected}{refusals:?}");
    assert!(verdict(composer.trust("test:other"), body).is_err());
}

#[test]
fn each_slot_has_its_own_powers_and_no_more() {
    let other_usb = ["component:usb/device@0.2.1", "component:usb/usb-hotplug@0.2.1", "wasi:usb/hotplug@0.2.0"];
    let application =
        [STDOUT, FOLDERS, "wasi:cli/environment@0.2.0", "wasi:clocks/wall-clock@0.2.0", "wasi:random/random@0.2.0"];
    let nobody = [
        SOCKETS,
        "wasi:usb/device@0.3.0",
        "wasi:usb/device",
        "wasi:usb/transfers@1.0.0",
        "evil:usb/transfers@0.2.1",
        "plain",
    ];
    let slots = [
        ("test:tracer", [&other_usb[..], &[TRANSFERS, TIMER, STDERR]].concat()),
        ("test:transport", [&other_usb[..], &[TRANSFERS, TIMER]].concat()),
        ("test:fs", vec![TRANSFERS]),
        ("test:app", [&application[..], &[TRANSFERS, TIMER, STDERR]].concat()),
    ];
    for (package, allowed) in slots {
        let body = if package == "test:tracer" { TRACED } else { STACK };
        for extra in [&other_usb[..], &application, &nobody, &[TRANSFERS, TIMER, STDERR]].concat() {
            let (import, export) = honest(package);
            let composer = composer(body).dep(package, component(&[import, extra], &[export]));
            if allowed.contains(&extra) {
                assert_eq!(verdict(composer, body), Ok(()));
            } else {
                assert_refused(composer.clone(), body, package, extra);
                assert_eq!(verdict(composer.trust(package), body), Ok(()));
            }
        }
    }
}

#[test]
fn exports_earn_nothing() {
    for import in [DEVICE, STDOUT, STDERR] {
        let fs = component(&[BLOCK, import], &[VOLUME, BLOCK, RUN, DEVICE]);
        assert_refused(composer(STACK).dep("test:fs", fs), STACK, "test:fs", import);
    }
    let transport = component(&[DEVICE, STDERR], &[BLOCK, DEVICE]);
    assert_refused(composer(STACK).dep("test:transport", transport), STACK, "test:transport", STDERR);
}

#[test]
fn a_link_stays_a_link_whatever_its_two_ends_call_it() {
    let body = STACK.replace("volume", "block");
    for name in ["wasi:usb/block@0.2.1", "block"] {
        let composer = composer(&body)
            .dep("test:transport", component(&[DEVICE], &[name]))
            .dep("test:fs", component(&[name, DEVICE], &[BLOCK]))
            .dep("test:app", component(&[BLOCK], &[RUN]));
        assert_refused(composer, &body, "test:fs", DEVICE);
    }
}

#[test]
fn declaring_a_link_empty_does_not_make_a_transport() {
    let text = format!(
        r#"(component (import "{VOLUME}" (instance $none)) (import "{DEVICE}" (instance (export "init" (func)))) (export "{RUN}" (instance $none)))"#
    );
    assert_refused(composer(STACK).dep("test:app", wat::parse_str(text).unwrap()), STACK, "test:app", DEVICE);
}

#[test]
fn devices_cannot_come_through_a_spread_a_whole_instance_or_another_name() {
    let with_fs_given = |arguments: &str| TRACED.replace("block: transport.block,", arguments);

    let body = with_fs_given("...tracer,").replace("volume", "block");
    let thief =
        composer(&body).dep("test:fs", component(&[DEVICE], &[BLOCK])).dep("test:app", component(&[BLOCK], &[RUN]));
    assert_refused(thief, &body, "test:fs", DEVICE);

    let body = with_fs_given("block: transport.block, helper: tracer.device,");
    assert_refused(composer(&body).dep("test:fs", component(&[BLOCK, "helper"], &[VOLUME])), &body, "test:fs", DEVICE);

    let body = with_fs_given("all: tracer,");
    let text = format!(
        r#"(component (import "all" (instance $all (export "{DEVICE}" (instance (export "get-random-u64" (func (result u64)))))))
           (export "{VOLUME}" (instance $all "{DEVICE}")))"#
    );
    assert_refused(composer(&body).dep("test:fs", wat::parse_str(text).unwrap()), &body, "test:fs", DEVICE);

    let import = format!(r#"import helper as "{FOLDERS}": interface {{ get-random-u64: func() -> u64; }};"#);
    let body = import + &with_fs_given("block: transport.block, helper,");
    assert_refused(composer(&body).dep("test:fs", component(&[BLOCK, "helper"], &[VOLUME])), &body, "test:fs", FOLDERS);
}

#[test]
fn a_harmless_name_cannot_share_a_powerful_interfaces_identity() {
    let text = format!(
        r#"(component
            (type $shape (instance (export "get-random-u64" (func (result u64)))))
            (import "{BLOCK}" (instance $block (type $shape)))
            (import "{TRANSFERS}" (instance (type $shape)))
            (export "{VOLUME}" (instance $block)))"#
    );
    assert_refused(composer(STACK).dep("test:fs", wat::parse_str(text).unwrap()), STACK, "test:fs", TRANSFERS);
}

#[test]
fn being_given_nothing_is_not_enough_to_be_a_transport() {
    let unwired = "let fs = new test:fs { ... }; let app = new test:app { volume: fs.volume, ... }; export app.run;";
    for body in [unwired, "let fs = new test:fs { ... };", "export new test:fs { ... }.volume;"] {
        assert_refused(composer(body).dep("test:fs", component(&[DEVICE], &[VOLUME])), body, "test:fs", DEVICE);
    }
}

#[test]
fn slots_follow_the_text_however_it_is_written() {
    let slots = |body: &str| -> Vec<_> {
        let audit = composer(body).audit("test.wac", &format!("package test:stack; {body}")).unwrap();
        audit.parts.iter().map(|part| part.slot).collect()
    };
    assert_eq!(slots(TRACED), [Slot::UsbInterposer, Slot::Transport, Slot::Layer, Slot::Application]);
    for body in [
        "export new test:app { volume: (new test:fs { block: new test:transport { ... }.block }).volume }...;",
        "let t = new test:transport { ... }; let f = new test:fs { ...t }; let volume = f.volume; export new test:app { volume }.run;",
    ] {
        assert_eq!(slots(body), [Slot::Transport, Slot::Layer, Slot::Application]);
    }
    assert_eq!(slots("export new test:app { ... }.run;"), [Slot::Program]);
    assert_eq!(
        slots("export new test:fs { block: new test:transport { ... }.block }.volume;"),
        [Slot::Transport, Slot::Layer]
    );
}

#[test]
fn a_mutated_component_or_composition_is_refused_or_composed_but_never_panics() {
    let mut random = fastrand::Rng::with_seed(5);
    let (mut composed, rounds) = (0, 1500);
    for _ in 0..rounds {
        let (mut fs, mut body) = (component(&[BLOCK, TRANSFERS], &[VOLUME]), TRACED.as_bytes().to_vec());
        let target = if random.bool() { &mut fs } else { &mut body };
        let (at, from) = (random.usize(..target.len()), random.usize(..target.len()));
        target[at] = target[from];
        composed += usize::from(verdict(composer(TRACED).dep("test:fs", fs), str::from_utf8(&body).unwrap()).is_ok());
    }
    assert!((1..rounds).contains(&composed));
}

#[test]
fn a_real_component_with_mutated_types_never_panics() {
    let original = usbstack_builtins::component("read-only").unwrap();
    let core_module = original.windows(8).position(|preamble| preamble == b"\0asm\x01\0\0\0").unwrap();
    let body =
        "package test:stack; export new usbstack:read-only { block: new usbstack:cache { ... }.block, ... }.block;";
    let mut random = fastrand::Rng::with_seed(6);
    let (mut composed, rounds) = (0, 400);
    for _ in 0..rounds {
        let mut bytes = original.to_vec();
        let at = random.usize(8..core_module);
        bytes[at] = if random.bool() { bytes[at].wrapping_add(1) } else { bytes[random.usize(8..core_module)] };
        let composer =
            Composer::new(usbstack_builtins::COMPONENTS).trust("usbstack:cache").dep("usbstack:read-only", bytes);
        composed += usize::from(composer.count_links().compose("test.wac", body).is_ok());
    }
    assert!((1..rounds).contains(&composed));
}
