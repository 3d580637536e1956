//! `--manifest`, `--verify`, `--salvage` and `--all-volumes`.

use serde_json::{Value, json};
use usbstack_testkit::{Run, noise};

use crate::common::Desk;

/// With the sector at which `big.jpg` starts.
fn with_big() -> (Desk, u64) {
    let desk = Desk::holding(&[("big.jpg", &noise(1, 3_000_000)), ("d/small", b"small"), ("empty", b"")]);
    let start = desk.find(&noise(1, 64)) / 512;
    (desk, start)
}

fn lines(desk: &Desk) -> Vec<Value> {
    String::from_utf8(desk.read("log")).unwrap().lines().map(|line| line.parse().unwrap()).collect()
}

fn file(desk: &Desk, name: &str) -> Value {
    let mut found = lines(desk);
    found.retain(|line| line["type"] == "file" && line["path"].as_str().unwrap().ends_with(name));
    assert_eq!(found.len(), 1, "{name}");
    found.remove(0)
}

/// Has sha256sum check each line that has a hash.
const CHECK: &str = r#"jq -r 'select(.sha256) | "\(.sha256)  \(.target)"' log | sha256sum --check --strict"#;

#[test]
fn a_manifest_has_the_device_the_volume_and_each_file_from_one_pass() {
    let (desk, _) = with_big();
    let table = desk.sh(&format!("$USBSTACK --stats cp -r ::/ out --manifest log 2>&1; {CHECK}"));
    assert!(crate::common::statistic(&table, "host", 1) < 4_000_000 && table.matches(": OK").count() == 3, "{table}");
    let all = lines(&desk);
    assert_eq!((&all[0]["serial"], &all[1]["format"]), (&json!("000000000001"), &json!("exFAT")));
    let (big, listed) = (file(&desk, "big.jpg"), desk.sh("$USBSTACK ls --json ::/big.jpg").parse::<Value>().unwrap());
    assert!(["path", "size", "created", "modified", "accessed"].iter().all(|key| big[key] == listed[key]), "{big}");
    assert_eq!((&all[5]["copied"], &all[5]["exit_code"], all.len()), (&json!(3), &json!(0), 6));
}

#[test]
fn failures_are_in_the_manifest_and_a_stick_cannot_replace_it() {
    let (desk, start) = with_big();
    desk.sh(&format!(
        "echo x >x; $USBSTACK cp x ::/log; echo old >empty
        refused $USBSTACK --fault bad-sector={} cp -rn ::/ ::/missing . --manifest log",
        start + 9
    ));
    let big = file(&desk, "big.jpg");
    assert_eq!(
        [&big["outcome"], &big["error"]["kind"], &big["sha256"]],
        [&json!("failed"), &json!("device"), &json!(null)]
    );
    assert_eq!(file(&desk, "empty")["outcome"], "skipped");
    assert!(lines(&desk).iter().any(|line| line["kind"] == "not-found" && line["path"] == "::/missing"));
    desk.sh("refused $USBSTACK cp ::/log . --manifest log; refused $USBSTACK cp x ::/ --manifest x; test $(cat x) = x");
    assert_eq!(file(&desk, "log")["outcome"], "failed");
    desk.sh("refused $USBSTACK -d 1:2 cp ::/log . --manifest log");
    assert_eq!((&lines(&desk)[0]["kind"], &lines(&desk)[1]["exit_code"]), (&json!("no-disk"), &json!(1)));
    assert!(
        desk.stick(&["cp", "-r", "::/", "full", "--manifest", "/dev/full"])
            .fails(1)
            .contains("cannot write the manifest")
    );
}

#[test]
fn a_file_that_an_unplug_may_have_cost_is_not_called_copied() {
    let desk = Desk::exfat();
    (0..20).for_each(|number| desk.write(&format!("d/{number:02}"), &noise(number, 1 << 20)));
    desk.sh("refused $USBSTACK --fault unplug-data@35 cp -r d ::/ --manifest log");
    assert_eq!(file(&desk, "d/00")["outcome"], "unconfirmed");
    assert_eq!(lines(&desk).pop().unwrap()["copied"], 0);
}

#[test]
fn salvage_keeps_every_good_sector_under_a_marked_name() {
    let (desk, start) = with_big();
    let mut expected = noise(1, 3_000_000);
    expected[512..1024].fill(0);
    expected[5859 * 512..].fill(0);
    let ours = format!("refused $USBSTACK --fault bad-sector={},bad-sector={} cp --salvage", start + 1, start + 5859);
    desk.sh(&format!("{ours} -r ::/ out --manifest log --verify; {CHECK}; test ! -e out/big.jpg"));
    assert!(desk.read("out/big.salvaged.jpg") == expected);
    assert_eq!(
        (&file(&desk, "big.jpg")["outcome"], &file(&desk, "big.jpg")["missing"]),
        (&json!("salvaged"), &json!(512 + 192))
    );
    desk.sh(&format!(
        "echo good >one.jpg; {ours} ::/big.jpg one.jpg; test $(cat one.jpg) = good; {ours} ::/big.jpg out"
    ));
    assert!(desk.read("one.salvaged.jpg") == expected && desk.read("out/big.salvaged~1.jpg") == expected);
}

#[test]
fn verify_catches_a_stick_that_changes_its_answer_or_loses_what_it_took() {
    let (desk, start) = with_big();
    desk.sh("$USBSTACK cp -r --verify ::/ good --manifest log; $USBSTACK cp -r --verify tree ::/again; $USBSTACK rm -r ::/again");
    assert_eq!(file(&desk, "small")["verified"], true);
    // The file takes 750 commands.
    let flaky = format!("refused $USBSTACK --max-transfer 4K --fault flip-bit={start}@700- cp --verify");
    desk.sh(&format!(
        "{flaky} -r ::/ out --manifest log; {flaky} ::/big.jpg one; ls out/big.suspect.jpg one.suspect; test ! -e one"
    ));
    assert_eq!(
        (&file(&desk, "big.jpg")["outcome"], &file(&desk, "big.jpg")["target"]),
        (&json!("failed"), &json!("out/big.suspect.jpg"))
    );
    desk.sh(&format!("refused $USBSTACK --max-transfer 4K --fault flip-bit={start}@1-700 cp --verify -r ::/ good; cmp {{good,tree}}/big.jpg; ls good/big.suspect.jpg"));
    for fault in ["lose-writes", "lose-writes@200", "real-blocks=6000"] {
        let desk = Desk::exfat();
        desk.write("f", &noise(2, 5 << 20));
        desk.sh(&format!("refused $USBSTACK --max-transfer 16K --fault {fault} cp --verify f ::/ --manifest log"));
        assert_eq!(file(&desk, "f")["outcome"], "failed", "{fault}");
    }
}

#[test]
fn all_volumes_get_a_folder_each_and_one_that_cannot_be_read_is_named() {
    let desk =
        Desk::new(48 << 20, &["sgdisk", "-n1:0:+8M", "-t1:ef00", "-n2:0:+8M", "-n3:0:+8M", "-t3:8200", "-n4:0:+8M"]);
    desk.sh("for n in 1 2 4; do $USBSTACK format -y -t fat --partition $n; echo $n >f; $USBSTACK --partition $n cp f ::/; done
        $USBSTACK cp -r --all-volumes ::/ out --manifest log 2>said; test ! -s said");
    assert_eq!(
        desk.sh("cd out; grep -r . | sort | xargs"),
        "unit0-partition1/f:1 unit0-partition2/f:2 unit0-partition4/f:4\n"
    );
    assert_eq!(lines(&desk).iter().filter(|line| line["type"] == "volume").count(), 3);
    desk.sh(
        "$USBSTACK cp ::/f one --manifest log; head -1 log | jq -e '.other_volumes[0] | startswith(\"partition 4\")'",
    );
    let told = desk.sh("truncate -s 8M other second.img; mkfs.minix other >/dev/null; mkfs.exfat second.img >/dev/null
        dd if=other of=stick.img bs=1M seek=9 conv=notrunc status=none
        refused $USBSTACK cp -r --all-volumes ::/ ::/in --to-image second.img 2>&1
        ${USBSTACK% -i*} -i second.img cat '::/in/*/f'");
    assert!(told.contains("unit0-partition2: not copied: this is Minix") && told.ends_with("\n1\n4\n"), "{told}");
}
