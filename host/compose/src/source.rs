//! The text of a composition.

use std::fmt::Display;

use miette::{Diagnostic, SourceSpan};
use wac_parser::{Document, Expr, InstantiationArgument, NewExpr, PrimaryExpr, Statement};

use crate::Error;

pub struct Source<'a> {
    pub name: &'a str,
    text: &'a str,
}

impl<'a> Source<'a> {
    pub fn new(name: &'a str, text: &'a str) -> Self {
        Self { name, text: text.trim_start_matches('\u{feff}') }
    }

    pub fn parse(&self) -> Result<Document<'a>, Error> {
        Document::parse(self.text).map_err(|error| self.diagnostic(&error))
    }

    /// `FILE:LINE:COLUMN: message`, as compilers write it.
    pub fn error(&self, span: SourceSpan, message: impl Display) -> Error {
        let before = &self.text[..self.text.floor_char_boundary(span.offset())];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
        Error(format!("{}:{line}:{column}: {message}", self.name))
    }

    /// One of wac's errors in its own words.
    pub fn diagnostic(&self, error: &dyn Diagnostic) -> Error {
        let causes = std::iter::successors(error.source(), |cause| cause.source());
        let message = causes.fold(error.to_string(), |message, cause| format!("{message}: {cause}"));
        match error.labels().and_then(|mut labels| labels.next()) {
            Some(label) => self.error(*label.inner(), message),
            None => Error(format!("{}: {message}", self.name)),
        }
    }
}

/// Every `new` expression, in the order that wac instantiates them: arguments first.
pub fn instantiations<'a>(document: &'a Document<'a>) -> Vec<&'a NewExpr<'a>> {
    let mut found = Vec::new();
    for statement in &document.statements {
        match statement {
            Statement::Let(statement) => collect(&statement.expr, &mut found),
            Statement::Export(statement) => collect(&statement.expr, &mut found),
            Statement::Import(_) | Statement::Type(_) => {}
        }
    }
    found
}

fn collect<'a>(expression: &'a Expr<'a>, found: &mut Vec<&'a NewExpr<'a>>) {
    match &expression.primary {
        PrimaryExpr::New(new) => {
            for argument in &new.arguments {
                if let InstantiationArgument::Named(argument) = argument {
                    collect(&argument.expr, found);
                }
            }
            found.push(new);
        }
        PrimaryExpr::Nested(nested) => collect(&nested.inner, found),
        PrimaryExpr::Ident(_) => {}
    }
}
