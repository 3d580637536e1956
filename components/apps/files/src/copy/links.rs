//! Links are copied as links, unless they could lead out of the copy. Special files and streams are not copied.

use usbstack_app::complain;
use usbstack_storage::names::{Details, escape_of_link};
use usbstack_storage::{Entry, Error, ErrorKind, Result};

use super::engine::Copier;
use super::manifest::Outcome;
use super::side::Sink;
use crate::links::what_it_is;
use crate::path::join;

/// Of one file's streams, a warning names so many.
const MAX_NAMED: usize = 4;

/// A link that this copy has made.
pub struct Made {
    source: String,
    top: String,
    way: String,
}

/// Where a link is to go.
pub struct Site<'a, F> {
    pub folder: &'a F,
    pub path: &'a str,
    pub name: &'a str,
    /// The path of the top folder of its copy, which no link may leave. `None` if the copy is the link alone.
    pub top: Option<&'a str>,
}

fn chained() -> Error {
    ErrorKind::Access.because("it would lead outside the copy, through a link that the target already has")
}

impl<K: Sink> Copier<'_, '_, K> {
    /// Copies what is no plain file or folder, or says why not.
    pub fn link(&mut self, (path, entry): (&str, &Entry), details: &Details, site: &Site<K::Folder>) -> Result<()> {
        let made = match details.link_target.as_deref() {
            _ if self.keeps(site.folder, site.name, entry) => Ok(Outcome::Skipped),
            Some(target) => self.make_link(path, entry, target, site).map(|()| Outcome::Copied),
            None => Err(ErrorKind::Unsupported.because("only files, folders and links are copied")),
        };
        let what = what_it_is(details).unwrap_or_default();
        let made = made.map_err(|error| error.context(format_args!("not copied, since it is {what}")));
        let failed = made.as_ref().err().map(Outcome::Failed);
        let outcome = made.as_ref().ok().or(failed.as_ref()).expect("it is one or the other");
        self.ledger.end_link(path, entry, &join(site.path, site.name), details, outcome)?;
        made.map(drop)
    }

    fn make_link(&mut self, source: &str, entry: &Entry, target: &[u8], site: &Site<K::Folder>) -> Result<()> {
        let refusal = |cause: &str| ErrorKind::Access.because(format!("that target {cause}"));
        let top = site.top.ok_or_else(|| refusal("lies outside a copy of the link alone; name the target itself"))?;
        let way = join(site.path[top.len()..].trim_start_matches('/'), site.name);
        if let Some(escape) = escape_of_link(target, way.matches('/').count()) {
            return Err(refusal(&format!("{escape}, and no link may lead out of the copy")));
        }
        let target = str::from_utf8(target).map_err(|_| ErrorKind::InvalidName.because("that target is not UTF-8"))?;
        self.sink.make_link(site.folder, site.name, target, entry)?;
        if self.sink.remove_if_leading_out(top, &way)? {
            return Err(chained());
        }
        self.links.push(Made { source: source.into(), top: top.into(), way });
        Ok(())
    }

    /// A link that led nowhere when it was made can lead out through a later one.
    pub fn check_links_again(&mut self) -> Result<()> {
        for Made { source, top, way } in std::mem::take(&mut self.links) {
            if self.report.rescue(&source, self.sink.remove_if_leading_out(&top, &way))? == Some(true) {
                self.ledger.lost(&source, &join(&top, &way), &chained())?;
                self.report.problem_at(source, chained().context("not copied"));
            }
        }
        Ok(())
    }

    pub fn point_out_streams(&mut self, path: &str, streams: &[Entry]) -> Result<()> {
        if streams.is_empty() {
            return Ok(());
        }
        let named = Vec::from_iter(streams.iter().take(MAX_NAMED).map(|it| format!("{path}:{}", it.name))).join(", ");
        let more = if streams.len() > MAX_NAMED { ", and others that `ls -l` shows" } else { "" };
        complain(format_args!("warning: a named stream is copied only when it is named: {named}{more}"));
        streams.iter().try_for_each(|stream| self.ledger.pass_over_stream(&format!("{path}:{}", stream.name), stream))
    }
}
