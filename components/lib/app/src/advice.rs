//! What to type about a driver's error. Drivers know no command line, since they can run under any program.

use std::fmt::Display;

/// Words of a driver's message, and the advice that goes with them. An error's kind is too coarse to go by.
const ADVICE: &[(&str, &str)] = &[
    ("there are several drives", "pick one with -d or --bus-id"),
    ("has no bulk-only interface", "if it speaks UAS, pass --dep usbstack:scsi-bot=uas"),
    ("it may only be counting wrongly", "if so, pass --set usbstack:scsi-bot.ignore-residue=true"),
    ("a limit on USB transfers or handles was reached", "see --limit-transfer, --limit-held and --limit-handles"),
    ("the disk's partition table, if it has one, is unreadable", "if it has none, pass --partition 0"),
    ("no data partition: the disk has an empty", "--partition 0 is the whole disk"),
    ("no data partition: the disk has only", "name it with --partition"),
    ("no data partition: the disk has partitions", "name one with --partition"),
    ("this looks like a partition table", "choose a partition with --partition"),
    ("it is not clear which to erase", "name it with --lun and --partition"),
    ("the next volume is unit", "to write to that instead, name it with --lun and --partition"),
    ("if it never did, it needs formatting", "`usbstack format` does that"),
    (
        "unmounted, but some changes may not have reached the stick",
        "run `usbstack repair` before you write to it again",
    ),
    ("this stack is read-only", "`usbstack compose --write` gives the wiring of one that is not"),
    ("so its layout is a guess", "`usbstack gamepad --learn` makes one"),
    ("it needs repair before it takes writes", "run `usbstack repair`"),
];

/// `message`, and after it the flags or the command that would help.
pub fn with_advice(message: impl Display) -> String {
    let message = message.to_string();
    let fitting = ADVICE.iter().filter(|(cause, advice)| message.contains(cause) && !message.contains(advice));
    fitting.fold(message.clone(), |text, (_, advice)| format!("{text}; {advice}"))
}
