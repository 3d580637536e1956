//! The text of a composition.

use std::fmt::Display;

use miette::{Diagnostic, SourceSpan};
use semver::Version;
use wac_parser::lexer::{Lexer, Token};
use wac_parser::{Document, Expr, InstantiationArgument, NewExpr, PrimaryExpr, Statement};

use crate::error::chain;
use crate::{Error, name};

/// The parser recurses into brackets.
const MAX_NESTING: usize = 64;

pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl<'a> Source<'a> {
    pub fn new(name: &'a str, text: &'a str) -> Self {
        Self { name, text: text.trim_start_matches('\u{feff}') }
    }

    /// The packages that it mentions. This comes before parsing, as it also bounds the nesting.
    pub fn packages(&self) -> Result<Vec<(&'a str, Option<Version>)>, Error> {
        let mut packages = Vec::new();
        let mut nesting = 0usize;
        // The parser reports what the lexer cannot read.
        for (token, span) in Lexer::new(self.text).into_iter().flatten() {
            match token {
                Ok(Token::PackageName | Token::PackagePath) => {
                    let text = &self.text[span.offset()..][..span.len()];
                    let package = text.split(['/', '@']).next().unwrap_or(text);
                    packages.push((package, name::version(text).and_then(|version| version.parse().ok())));
                }
                Ok(Token::OpenBrace | Token::OpenParen | Token::OpenAngle) => nesting += 1,
                Ok(Token::CloseBrace | Token::CloseParen | Token::CloseAngle) => nesting = nesting.saturating_sub(1),
                _ => {}
            }
            if nesting > MAX_NESTING {
                return Err(
                    self.error(span, format!("brackets nest more than {MAX_NESTING} deep; name the parts with `let`"))
                );
            }
        }
        Ok(packages)
    }

    pub fn parse(&self) -> Result<Document<'a>, Error> {
        Document::parse(self.text).map_err(|error| self.diagnostic(&error))
    }

    /// `FILE:LINE:COLUMN: message`, as compilers write it.
    pub fn error(&self, span: SourceSpan, message: impl Display) -> Error {
        let before = &self.text[..self.text.floor_char_boundary(span.offset())];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
        Error::new(format!("{}:{line}:{column}: {message}", self.name))
    }

    /// One of wac's errors in its own words.
    pub fn diagnostic(&self, error: &dyn Diagnostic) -> Error {
        let message = chain(error);
        match error.labels().and_then(|mut labels| labels.next()) {
            Some(label) => self.error(*label.inner(), message),
            None => Error::new(format!("{}: {message}", self.name)),
        }
    }
}

/// Every expression, in the order that wac evaluates them: arguments first.
fn expressions<'a>(document: &'a Document<'a>) -> Vec<&'a Expr<'a>> {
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

fn collect<'a>(expression: &'a Expr<'a>, found: &mut Vec<&'a Expr<'a>>) {
    match &expression.primary {
        PrimaryExpr::New(new) => {
            for argument in &new.arguments {
                if let InstantiationArgument::Named(argument) = argument {
                    collect(&argument.expr, found);
                }
            }
        }
        PrimaryExpr::Nested(nested) => collect(&nested.inner, found),
        PrimaryExpr::Ident(_) => {}
    }
    found.push(expression);
}

/// Ends the arguments of each `new` with `...`, since a part may have gained optional imports after the text was
/// written. Gives the places of the packages that had none.
pub fn open_arguments(document: &mut Document<'_>) -> Vec<SourceSpan> {
    let mut pending = Vec::from_iter(document.statements.iter_mut().filter_map(|statement| match statement {
        Statement::Let(statement) => Some(&mut statement.expr),
        Statement::Export(statement) => Some(&mut statement.expr),
        Statement::Import(_) | Statement::Type(_) => None,
    }));
    let mut closed = Vec::new();
    while let Some(expression) = pending.pop() {
        match &mut expression.primary {
            PrimaryExpr::New(new) => {
                if !new.arguments.iter().any(|argument| matches!(argument, InstantiationArgument::Fill(_))) {
                    new.arguments.push(InstantiationArgument::Fill(new.span));
                    closed.push(new.package.span);
                }
                pending.extend(new.arguments.iter_mut().filter_map(|argument| match argument {
                    InstantiationArgument::Named(argument) => Some(&mut argument.expr),
                    _ => None,
                }));
            }
            PrimaryExpr::Nested(nested) => pending.push(&mut nested.inner),
            PrimaryExpr::Ident(_) => {}
        }
    }
    closed
}

/// Every `new`, in the order that wac instantiates them.
pub fn instantiations<'a>(document: &'a Document<'a>) -> Vec<&'a NewExpr<'a>> {
    let new = |expression: &'a Expr<'a>| match &expression.primary {
        PrimaryExpr::New(new) => Some(new),
        PrimaryExpr::Nested(_) | PrimaryExpr::Ident(_) => None,
    };
    expressions(document).into_iter().filter_map(new).collect()
}

fn package_of<'a>(document: &'a Document<'a>, expression: &'a Expr<'a>) -> Option<&'a str> {
    instantiation_of(document, expression).map(|new| new.package.name)
}

/// The `new` that an expression starts from, through any `let` before it.
pub fn instantiation_of<'a>(document: &'a Document<'a>, mut expression: &'a Expr<'a>) -> Option<&'a NewExpr<'a>> {
    loop {
        expression = match &expression.primary {
            PrimaryExpr::New(new) => return Some(new),
            PrimaryExpr::Nested(nested) => &nested.inner,
            PrimaryExpr::Ident(ident) => document.statements.iter().find_map(|statement| match statement {
                Statement::Let(binding) if binding.id.string == ident.string => {
                    Some(&binding.expr).filter(|bound| bound.span.offset() < expression.span.offset())
                }
                _ => None,
            })?,
        };
    }
}

/// The package whose export is taken at `span`.
pub fn accessed_package<'a>(document: &'a Document<'a>, span: SourceSpan) -> Option<&'a str> {
    let is_there = |expression: &&Expr<'_>| expression.postfix.first().is_some_and(|access| access.span() == span);
    package_of(document, expressions(document).into_iter().find(is_there)?)
}

/// The package that is given the argument at `span`, and the one that supplies it.
pub fn argument_packages<'a>(document: &'a Document<'a>, span: SourceSpan) -> Option<(&'a str, Option<&'a str>)> {
    instantiations(document).into_iter().find_map(|new| {
        new.arguments.iter().find_map(|argument| match argument {
            InstantiationArgument::Named(named) if named.name.span() == span => {
                Some((new.package.name, package_of(document, &named.expr)))
            }
            InstantiationArgument::Inferred(ident) | InstantiationArgument::Spread(ident) if ident.span == span => {
                Some((new.package.name, None))
            }
            _ => None,
        })
    })
}
