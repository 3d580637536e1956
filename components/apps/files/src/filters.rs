//! `--include` and `--exclude`, as in rsync: the first pattern that matches decides.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use usbstack_storage::EntryKind;

use crate::args::on_stick;
use crate::path::{StickPath, split_typed};
use crate::pattern::Pattern;

/// The patterns, in the order in which they were given.
#[derive(Clone, Debug, Default)]
pub struct Filters {
    /// Each with whether it includes.
    rules: Vec<(bool, Rule)>,
    /// An `--include` has saved something from a later `--exclude`.
    has_overridden: Arc<AtomicBool>,
}

#[derive(Clone, Debug)]
struct Rule {
    patterns: Vec<Pattern>,
    only_folders: bool,
    /// It is a whole path on the stick.
    is_absolute: bool,
    /// A folder that it includes comes whole. That holds neither for `*/`, which rsync needs in order to look in every
    /// folder, nor for `*.pdf`, since a stick's owner can call a folder so.
    means_folders: bool,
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
        let text = &text.replace('\\', "/");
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
        let mut texts = match body.strip_suffix("/***") {
            Some(folder) => vec![folder.into(), format!("{folder}/**")],
            None => vec![body],
        };
        // Brackets also stand for themselves, as in "Tax [2024]".
        texts.extend(texts.clone().iter().filter(|text| text.contains('[')).map(|text| text.replace('[', "[[]")));
        Ok(Self {
            patterns: texts.iter().map(|text| Pattern::new(text)).collect::<Result<_, _>>()?,
            only_folders: text.ends_with('/'),
            is_absolute,
            means_folders: !text.trim_matches(['*', '/']).is_empty()
                && (text.ends_with('/')
                    || text.ends_with("/*")
                    || text.ends_with("**")
                    || !split_typed(text).1.contains(['*', '?'])),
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
        self.rules.is_empty()
    }

    /// The verdict that a source inherits. A last `--include` would do nothing unless the rest were left out.
    pub(crate) fn at_top(&self) -> Verdict {
        if matches!(self.rules.last(), Some((true, _))) { Verdict::Search } else { Verdict::Take }
    }

    /// After a copy: whether it would have been the same with no `--include`, since the last pattern is none.
    pub(crate) fn has_idle_includes(&self) -> bool {
        let has_includes = self.rules.iter().any(|(includes, _)| *includes);
        has_includes && self.at_top() == Verdict::Take && !self.has_overridden.load(Ordering::Relaxed)
    }

    /// `path[base..]` is the path within the copy, and `folder` the verdict on the folder that holds it.
    pub(crate) fn judge(&self, path: &str, base: usize, kind: EntryKind, folder: Verdict) -> Verdict {
        let (relative, is_folder) = (path.get(base..).unwrap_or(path).trim_matches('/'), kind == EntryKind::Directory);
        // A source with no name, such as the root, is only a place to look in.
        let mut matching =
            self.rules.iter().filter(|(_, rule)| !relative.is_empty() && rule.matches(path, relative, kind));
        let first = matching.next();
        if matches!(first, Some((true, _))) && matching.any(|(includes, _)| !includes) {
            self.has_overridden.store(true, Ordering::Relaxed);
        }
        match first {
            Some((false, _)) => Verdict::Leave,
            Some((true, rule)) if !is_folder || rule.means_folders => Verdict::Take,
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
        Ok(Self { rules: rules.into_iter().map(|(_, rule)| rule).collect(), ..Self::default() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|filters| *self = filters)
    }
}
