//! Compute's list filters, in both styles.

use std::iter::Peekable;
use std::sync::LazyLock;
use std::vec;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use serde_json::Value;

use super::discovery::matches_whole;

pub(super) enum Filter {
    All(Vec<Filter>),
    Any(Vec<Filter>),
    Matches { field: String, pattern: String, wanted: bool },
    After { field: String, bound: String },
}

type Tokens<'a> = Peekable<vec::IntoIter<&'a str>>;

static TOKEN: LazyLock<Result<Regex, regex::Error>> =
    LazyLock::new(|| Regex::new(r#""[^"]*"|'[^']*'|!=|[()=:<>]|[^\s()=:<>!]+"#));

impl Filter {
    pub fn parse(filter: &str) -> Result<Self> {
        // A lone regular expression needs no quotes, whatever it holds.
        if let [field, operator @ ("eq" | "ne"), literal] = filter.splitn(3, ' ').collect::<Vec<_>>()[..]
            && !field.starts_with('(')
        {
            return Self::comparison(field, operator, literal);
        }
        let tokens: Vec<_> = TOKEN.as_ref().map_err(Clone::clone)?.find_iter(filter).map(|it| it.as_str()).collect();
        let uses = |operators: &[&str]| tokens.iter().any(|token| operators.contains(token));
        ensure!(!uses(&["eq", "ne"]) || !uses(&["=", "!=", ":", ">", "AND", "OR"]), "{filter:?} mixes the two styles");
        let mut tokens = tokens.into_iter().peekable();
        let all = Self::conjunction(&mut tokens).with_context(|| format!("the filter {filter:?}"))?;
        ensure!(tokens.next().is_none(), "{filter:?} has a stray parenthesis");
        Ok(all)
    }

    /// OR binds more tightly than AND.
    fn conjunction(tokens: &mut Tokens) -> Result<Self> {
        let mut all = Vec::new();
        while tokens.peek().is_some_and(|token| *token != ")") {
            let mut any = vec![Self::term(tokens)?];
            while tokens.next_if_eq(&"OR").is_some() {
                any.push(Self::term(tokens)?);
            }
            all.push(Self::Any(any));
            tokens.next_if_eq(&"AND");
        }
        Ok(Self::All(all))
    }

    fn term(tokens: &mut Tokens) -> Result<Self> {
        if tokens.next_if_eq(&"(").is_some() {
            let inner = Self::conjunction(tokens)?;
            ensure!(tokens.next() == Some(")"), "a parenthesis is not closed");
            return Ok(inner);
        }
        let mut next = || tokens.next().context("a comparison is cut short");
        Self::comparison(next()?, next()?, next()?)
    }

    fn comparison(field: &str, operator: &str, literal: &str) -> Result<Self> {
        let (field, literal) = (format!("/{}", field.replace('.', "/")), literal.trim_matches(['"', '\'']));
        let pattern = match operator {
            "eq" | "ne" => literal.into(),
            "=" | "!=" | ":" => regex::escape(literal).replace(r"\*", ".*"),
            ">" => return Ok(Self::After { field, bound: literal.into() }),
            other => bail!("the fake has no operator {other:?}"),
        };
        matches_whole(&pattern, "")?;
        Ok(Self::Matches { field, pattern, wanted: !["ne", "!="].contains(&operator) })
    }

    pub fn admits(&self, resource: &Value) -> bool {
        let read = |field| resource.pointer(field).map(|value| value.as_str().map_or(value.to_string(), String::from));
        match self {
            Self::All(filters) => filters.iter().all(|filter| filter.admits(resource)),
            Self::Any(filters) => filters.iter().any(|filter| filter.admits(resource)),
            Self::Matches { field, pattern, wanted } => {
                read(field).is_some_and(|value| matches_whole(pattern, &value).unwrap_or(false)) == *wanted
            }
            Self::After { field, bound } => read(field).is_some_and(|value| value > *bound),
        }
    }
}
