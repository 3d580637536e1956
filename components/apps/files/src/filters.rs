//! `--include` and `--exclude`, as in rsync: the first pattern that matches decides.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use usbstack_storage::EntryKind;

use crate::args::on_stick;
use crate::path::StickPath;
use crate::pattern::Pattern;

/// The patterns, in the order in which they were given.
#[derive(Clone, Debug, Default)]
pub struct Filters(Vec<(bool, Rule)>);

#[derive(Clone, Debug)]
struct Rule {
    patterns: Vec<Pattern>,
    only_folders: bool,
    /// It is a whole path on the stick.
    is_absolute: bool,
    /// As `*/`, which rsync needs in order to look in every folder.
    names_nothing: bool,
}

/// What becomes of a file or a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Take,
    Leave,
    /// A folder, of which only what matches is taken. If that is nothing, it gets no copy.
    Search,
}

impl Rule {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let (is_absolute, body) = (on_stick(text), text.trim_start_matches("::").trim_end_matches('/'));
        let body = body.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(body);
        if body.is_empty() {
            return Err("expected a pattern, such as '*.pdf'");
        }
        let body = if is_absolute || body.starts_with('/') {
            body.trim_start_matches('/').into()
        } else {
            format!("**/{body}")
        };
        let texts = match body.strip_suffix("/***") {
            Some(folder) => vec![folder.into(), format!("{folder}/**")],
            None => vec![body],
        };
        Ok(Self {
            patterns: texts.iter().map(|text| Pattern::new(text)).collect::<Result<_, _>>()?,
            only_folders: text.ends_with('/'),
            is_absolute,
            names_nothing: text.trim_matches(['*', '/']).is_empty(),
        })
    }

    fn matches(&self, path: &str, relative: &str, kind: EntryKind) -> bool {
        let matches = |path: &str| self.patterns.iter().any(|pattern| pattern.matches(path));
        (kind == EntryKind::Directory || !self.only_folders)
            && if self.is_absolute {
                on_stick(path) && matches(&StickPath::parse(path).names().join("/"))
            } else {
                matches(relative)
            }
    }
}

impl Filters {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The verdict that a source inherits. A last `--include` would do nothing unless the rest were left out.
    pub(crate) fn at_top(&self) -> Verdict {
        if matches!(self.0.last(), Some((true, _))) { Verdict::Search } else { Verdict::Take }
    }

    /// `path[base..]` is the path within the copy, and `folder` the verdict on the folder that holds it.
    pub(crate) fn judge(&self, path: &str, base: usize, kind: EntryKind, folder: Verdict) -> Verdict {
        let (relative, is_folder) = (path.get(base..).unwrap_or(path).trim_matches('/'), kind == EntryKind::Directory);
        // A source with no name, such as the root, is only a place to look in.
        match self.0.iter().find(|(_, rule)| !relative.is_empty() && rule.matches(path, relative, kind)) {
            Some((false, _)) => Verdict::Leave,
            Some((true, rule)) if !(is_folder && rule.names_nothing) => Verdict::Take,
            _ if is_folder || folder == Verdict::Take => folder,
            _ => Verdict::Leave,
        }
    }
}

/// Written out, since a derived parser would lose the order between the two flags.
impl Args for Filters {
    fn augment_args(command: Command) -> Command {
        let flag =
            |name| Arg::new(name).long(name).value_name("PATTERN").action(ArgAction::Append).value_parser(Rule::parse);
        command
            .arg(
                flag("include")
                    .help("Copy what matches, such as '*.pdf'. If it is the last pattern, copy nothing else"),
            )
            .arg(flag("exclude").help("Leave out what matches. The first pattern that matches decides"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Filters {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |name| {
            let rules =
                matches.get_many::<Rule>(name).into_iter().flatten().map(move |rule| (name == "include", rule.clone()));
            matches.indices_of(name).into_iter().flatten().zip(rules)
        };
        let mut rules = Vec::from_iter(given("include").chain(given("exclude")));
        rules.sort_by_key(|(place, _)| *place);
        Ok(Self(rules.into_iter().map(|(_, rule)| rule).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|filters| *self = filters)
    }
}
