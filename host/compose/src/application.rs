//! Putting another application on top of a composition, so that one `.wac` file serves every command.

use std::ops::Range;

use miette::SourceSpan;
use wac_parser::{Document, Expr, InstantiationArgument, PostfixExpr, Statement};

use crate::Error;
use crate::source::{self, Source};

/// The top of a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Application {
    /// Such as `usbstack:files`.
    pub package: &'static str,
    /// The short name of the interface that it takes from the part below, such as `volume`.
    pub takes: &'static str,
    /// The short name of the interface that the stack exports, such as `run`.
    pub gives: &'static str,
}

type Edit = (Range<usize>, String);

fn range(span: SourceSpan) -> Range<usize> {
    span.offset()..span.offset() + span.len()
}

/// The name after the last dot of `part.name`, and where it stands.
fn accessed<'a>(expression: &Expr<'a>) -> Option<(&'a str, Range<usize>)> {
    let PostfixExpr::Access(access) = expression.postfix.last()? else { return None };
    Some((access.id.string, range(access.id.span)))
}

impl Application {
    /// The text of `source` with this application on top. It takes the place of any of `relatives`, or goes above
    /// an exported interface that one of them takes. `None` if the composition has an application of its own.
    pub fn on_top_of(self, file_name: &str, source: &str, relatives: &[Self]) -> Result<Option<String>, Error> {
        let source = Source::new(file_name, source);
        source.packages()?;
        let document = source.parse()?;
        let edits = document.statements.iter().find_map(|statement| {
            let Statement::Export(export) = statement else { return None };
            relatives
                .iter()
                .find_map(|old| self.replacing(old, &document, &export.expr).or(self.above(old, &export.expr)))
        });
        Ok(edits.map(|mut edits| {
            edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
            let mut text = source.text.to_owned();
            edits.into_iter().for_each(|(range, new)| text.replace_range(range, &new));
            text
        }))
    }

    /// The text of `source` up to the last part that takes this application's interface, with the application in that
    /// part's place. So one that takes `block` gets what the file system got. `None` if no part takes it.
    pub fn in_place_of_user(self, file_name: &str, source: &str) -> Result<Option<String>, Error> {
        let source = Source::new(file_name, source);
        source.packages()?;
        let document = source.parse()?;
        let takes = |argument: &InstantiationArgument<'_>| matches!(argument, InstantiationArgument::Named(named) if named.name.as_str() == self.takes);
        let users = document.statements.iter().filter_map(|statement| {
            let Statement::Let(binding) = statement else { return None };
            let new = source::instantiation_of(&document, &binding.expr)?;
            let below = new.arguments.iter().find(|argument| takes(argument))?;
            let InstantiationArgument::Named(below) = below else { return None };
            Some((&source.text[range(below.expr.span)], binding, new))
        });
        let users = Vec::from_iter(users);
        // File systems that stand side by side all go.
        let first = users.last().and_then(|(last, ..)| users.iter().find(|(below, ..)| below == last));
        Ok(first.map(|(_, binding, new)| {
            let (package, end) = (range(new.package.span), range(new.span).end);
            let (before, after) = (&source.text[..package.start], &source.text[package.end..end]);
            format!("{before}{}{after};\nexport {}.{};\n", self.package, binding.id.string, self.gives)
        }))
    }

    fn replacing<'a>(self, old: &Self, document: &'a Document<'a>, exported: &'a Expr<'a>) -> Option<Vec<Edit>> {
        let new = source::instantiation_of(document, exported).filter(|new| new.package.name == old.package)?;
        let mut edits = vec![(range(new.package.span), self.package.into())];
        edits.extend(accessed(exported).map(|(_, at)| (at, self.gives.into())));
        for argument in &new.arguments {
            if let InstantiationArgument::Named(named) = argument
                && named.name.as_str() == old.takes
            {
                edits.push((range(named.name.span()), self.takes.into()));
                edits.extend(
                    accessed(&named.expr).filter(|(name, _)| *name == old.takes).map(|(_, at)| (at, self.takes.into())),
                );
            }
        }
        // Above a USB interposer the types are not the host's, and an export may use only types that are exported too.
        let own_types = new.arguments.iter().filter_map(|argument| match argument {
            InstantiationArgument::Inferred(name) if ["transfers", "types"].contains(&name.string) => Some(name.string),
            _ => None,
        });
        if self.gives != "run" && old.gives == "run" {
            let start = exported.span.offset();
            edits.push((start..start, own_types.map(|name| format!("{name}; export ")).collect()));
        }
        Some(edits)
    }

    fn above(self, old: &Self, exported: &Expr<'_>) -> Option<Vec<Edit>> {
        let Self { package, takes, gives } = self;
        let (_, at) = accessed(exported).filter(|(name, _)| *name == old.takes)?;
        let start = exported.span.offset();
        Some(vec![(start..start, format!("new {package} {{ {takes}: ")), (at, format!("{takes}, ... }}.{gives}"))])
    }
}
