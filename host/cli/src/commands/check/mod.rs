//! Holds a driver to its contract. `kit/check` has the rules.

mod stack;
mod trials;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;
use usbstack_check::{RULES, Rule};
use usbstack_text::{printable, printable_json};

use self::stack::Subject;
use self::trials::{Examiner, Verdict};
use crate::invocation::{Invocation, Usage};
use crate::{FAILURE, SUCCESS, Status, failure};

pub const UNFIT_FLAGS: &[&str] = &["capture", "remote", "replay", "fault", "driver", "stack", "stats"];

#[derive(clap::Args)]
pub struct Args {
    /// A driver's file, or the name of one that is built in or kept, such as exfat
    #[arg(value_name = "DRIVER")]
    file: PathBuf,
    /// Check only this rule
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    rule: Vec<String>,
    /// How many damaged inputs to try
    #[arg(long, value_name = "COUNT", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    mutations: u32,
    /// Print a line of JSON for each rule
    #[arg(long)]
    json: bool,
}

pub fn run(invocation: &Invocation) -> Result<Status> {
    invocation.refuse(UNFIT_FLAGS.iter().copied())?;
    let args: Args = invocation.get();
    let subject = Subject::read(&args.file)?;
    let mut rules = Vec::from_iter(RULES.iter().filter(|rule| rule.targets.contains(&subject.target)));
    let names = Vec::from_iter(rules.iter().map(|rule| rule.name.to_string()));
    for wanted in &args.rule {
        let kind = subject.driver.kind();
        ensure!(names.contains(wanted), Usage(format!("a {kind} has no rule {wanted}; it has {}", names.join(", "))));
    }
    rules.retain(|rule| args.rule.is_empty() || args.rule.contains(&rule.name.to_string()));

    let (examiner, mut broken) = (Examiner::new(invocation, &subject)?, Vec::new());
    for rule in rules {
        let verdict = examiner.hold_to(rule, args.mutations)?;
        broken.extend(matches!(verdict, Verdict::Failed(_)).then(|| rule.name.to_string()));
        // A reader that has left must not turn a failure into the exit code of a closed pipe.
        match writeln!(io::stdout(), "{}", line(rule, &verdict, args.json)) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            written => written?,
        }
    }
    if broken.is_empty() {
        return Ok(SUCCESS);
    }
    failure::fail("other", format_args!("{} breaks its contract: {}", subject.driver.package(), broken.join(", ")));
    Ok(FAILURE)
}

fn line(Rule { name, says, .. }: &Rule, verdict: &Verdict, json: bool) -> String {
    let (word, detail) = match verdict {
        Verdict::Passed(remark) => ("passed", remark),
        Verdict::Skipped(why) => ("skipped", why),
        Verdict::Failed(how) => ("failed", how),
    };
    if json {
        let line = json!({ "rule": name.to_string(), "says": says, "verdict": word, "detail": detail });
        return printable_json(&line.to_string()).into();
    }
    let detail = printable(detail);
    match verdict {
        Verdict::Failed(_) => format!("FAILED   {name}: {says}\n         {detail:.2000}"),
        _ if detail.is_empty() => format!("{word:7}  {name}"),
        _ => format!("{word:7}  {name}: {detail:.2000}"),
    }
}
