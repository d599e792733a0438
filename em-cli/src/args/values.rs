//! The values of options, from their text.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use em_core::{Criterion, MAX_COMPONENTS};
use em_families::{Kind, Matching, Structure, Trials};
use encoding_rs::Encoding;

use crate::data::LEAST_MEMORY;

/// One family for all columns, or one for each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Single(Kind),
    Mixed,
}

/// The covariance structures to choose among.
#[derive(Clone, Debug)]
pub struct Structures(pub Vec<Structure>);

/// Parameters to keep as they start, each in one component or in all.
#[derive(Clone, Debug)]
pub struct Fix(pub Vec<(String, Option<usize>)>);

pub fn family() -> impl TypedValueParser<Value = Family> {
    PossibleValuesParser::new(Kind::known().map(Kind::name).chain(["mixed"]))
        .map(|name| name.parse().map_or(Family::Mixed, Family::Single))
}

pub fn criterion() -> impl TypedValueParser<Value = Criterion> {
    PossibleValuesParser::new(["bic", "aic", "abic", "caic", "icl"])
        .try_map(|name| serde_json::from_value(name.to_lowercase().into()))
}

pub fn matching() -> impl TypedValueParser<Value = Matching> {
    PossibleValuesParser::new(["exact", "loose"]).try_map(|name| serde_json::from_value(name.into()))
}

pub fn separator(text: &str) -> Result<u8> {
    match text.to_lowercase().as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        b"comma" => Ok(b','),
        b"semicolon" => Ok(b';'),
        &[one] if !one.is_ascii_alphanumeric() && !b"\"\n\r".contains(&one) => Ok(one),
        _ => bail!("give one punctuation mark, or comma, semicolon, tab or space"),
    }
}

/// Whether the decimal mark is a comma.
pub fn decimal(text: &str) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "comma" | "," => Ok(true),
        "point" | "dot" | "." => Ok(false),
        _ => bail!("give point or comma"),
    }
}

pub fn encoding(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .context("give an encoding such as windows-1252, latin1, shift_jis or utf-16le")
}

pub fn lesson() -> PossibleValuesParser {
    PossibleValuesParser::new(em_demo::LESSONS.iter().map(|topic| topic.name))
}

pub fn replicates() -> RangedU64ValueParser<usize> {
    (2..=1_000_000).into()
}

pub fn components() -> RangedU64ValueParser<usize> {
    (1..=MAX_COMPONENTS as u64).into()
}

/// `3`, or `1..9` with both ends.
pub fn range(text: &str) -> Result<RangeInclusive<usize>> {
    let ends = ["..=", "..", ":", "-"].iter().find_map(|mark| text.split_once(mark)).unwrap_or((text, text));
    let end = |text: &str| text.trim().parse().ok().filter(|k| (1..=MAX_COMPONENTS).contains(k));
    let range =
        end(ends.0).zip(end(ends.1)).map(|(first, last)| first..=last).filter(|range| !range.is_empty());
    range.with_context(|| {
        format!("give a whole number from 1 to {MAX_COMPONENTS}, or a rising range such as 1..9")
    })
}

pub fn trials(text: &str) -> Result<Trials> {
    let number = text.parse().ok();
    ensure!(number.is_some() || text.parse::<f64>().is_err(), "give a whole number or the name of a column");
    Ok(number.map_or_else(|| Trials::Column(text.into()), Trials::Fixed))
}

pub fn column_family(text: &str) -> Result<(String, Kind)> {
    let (column, family) =
        text.rsplit_once('=').context("give a column and its family, as in visits=poisson")?;
    Ok((column.into(), family.parse()?))
}

pub fn assignment(text: &str) -> Result<(String, String)> {
    let (column, value) = text.split_once('=').context("give a column and its value, as in age=40")?;
    Ok((column.into(), value.into()))
}

pub fn finite(text: &str) -> Result<f64> {
    text.trim().parse().ok().filter(|x: &f64| x.is_finite()).context("give a number, with a decimal point")
}

pub fn probability(text: &str) -> Result<f64> {
    finite(text)
        .ok()
        .filter(|&p| p > 0.0 && p < 1.0)
        .context("give a probability between 0 and 1, such as 0.95")
}

pub fn structures(text: &str) -> Result<Structures> {
    if text.eq_ignore_ascii_case("all") {
        return Ok(Structures(Structure::all().into()));
    }
    let given: Vec<Structure> = text.split(',').map(|name| name.trim().parse()).collect::<Result<_, _>>()?;
    Ok(Structures(Structure::all().into_iter().filter(|structure| given.contains(structure)).collect()))
}

/// `weights,means` or `covariance=0,2`.
pub fn fix(text: &str) -> Result<Fix> {
    let (names, components) = match text.split_once('=') {
        Some((names, list)) => {
            let numbers = list.split(',').map(|number| number.trim().parse().map(Some));
            (
                names,
                numbers.collect::<Result<_, _>>().context("number the components from 0, as in mean=0,2")?,
            )
        }
        None => (text, vec![None]),
    };
    Ok(Fix(names.split(',').flat_map(|name| components.iter().map(move |&own| (name.into(), own))).collect()))
}

/// Bytes, from a number with K, M, G or T for powers of 1024.
pub fn size(text: &str) -> Result<u64> {
    let text = text.to_lowercase();
    let text = text.trim_end_matches('b').trim_end_matches('i');
    let power =
        ['k', 'm', 'g', 't'].iter().position(|&unit| text.ends_with(unit)).map_or(0, |place| place + 1);
    let number: f64 =
        text[..text.len() - power.min(1)].trim().parse().context("give a size such as 500M or 2G")?;
    let bytes = (number * 1024f64.powi(power as i32)) as u64;
    ensure!(bytes >= LEAST_MEMORY, "give at least {}M", LEAST_MEMORY >> 20);
    Ok(bytes)
}
