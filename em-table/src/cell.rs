//! What the text of one cell means.

use em_families::is_missing;
use em_families::text::{fold, trim};

use crate::Options;

/// Why a cell cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Flaw {
    /// Text where a number belongs.
    #[error("is not a number; correct it, name it with --missing, or leave the column out")]
    NotANumber,
    /// Text in a first row that has no numbers at all.
    #[error("is not a number; if this row holds units or a second header, remove it")]
    SecondHeader,
    /// A number with a unit, a currency or a per cent sign.
    #[error("has a unit or symbol beside the number; write the number alone")]
    Unit,
    /// Digits in groups of three, such as `1,234`, which may be a fraction or a whole number.
    #[error("may have a thousands separator; give the decimal mark with --decimal point or --decimal comma")]
    Grouped,
    /// A failed formula, such as `#DIV/0!`.
    #[error("is a spreadsheet error; correct it, or write NA if it is missing")]
    Formula,
    /// An infinity, or a number beyond the range of `f64`.
    #[error("is not finite; correct it, or write NA if it is missing")]
    Infinite,
    /// Text in an older encoding.
    #[error("is not UTF-8 text; give the encoding, as in --encoding windows-1252")]
    Encoding,
}

/// Reads a finite number, or NaN for a missing cell.
#[inline]
pub(crate) fn number(bytes: &[u8], decimal_comma: bool) -> Result<f64, Flaw> {
    let plain = bytes.trim_ascii();
    let value = if decimal_comma { with_comma(plain) } else { fast_float2::parse(plain).ok() };
    match value {
        Some(value) if value.is_finite() => Ok(value),
        _ => unusual_number(&String::from_utf8_lossy(plain), decimal_comma),
    }
}

/// Parses a number whose decimal mark, if it has one, is a comma.
fn with_comma(bytes: &[u8]) -> Option<f64> {
    let mut buffer = [0; 64];
    let swapped = buffer.get_mut(..bytes.len())?;
    for (to, &from) in swapped.iter_mut().zip(bytes) {
        *to = match from {
            b'.' => return None,
            b',' => b'.',
            other => other,
        };
    }
    fast_float2::parse(&*swapped).ok().filter(|_| !bytes.ends_with(b","))
}

fn unusual_number(text: &str, decimal_comma: bool) -> Result<f64, Flaw> {
    if is_missing(text) {
        return Ok(f64::NAN);
    }
    let text = trim(text);
    if text.starts_with('#') && text.ends_with(['!', '?', '#']) {
        return Err(Flaw::Formula);
    }
    // Most words end here. Those that start like `inf` may still parse.
    if text.starts_with(|c: char| c.is_ascii_alphabetic() && !matches!(c, 'i' | 'I')) {
        return Err(Flaw::NotANumber);
    }
    let text: String = text.chars().map(plain_char).collect();
    let (point, comma) = (fast_float2::parse(&text).ok(), with_comma(text.as_bytes()));
    let (own, other) = if decimal_comma { (comma, point) } else { (point, comma) };
    // The other decimal mark is accepted only where it cannot be a thousands separator.
    match own.or(other.filter(|_| !is_grouped(&text))) {
        Some(value) if value.is_infinite() => Err(Flaw::Infinite),
        Some(value) => Ok(value),
        None if is_grouped(&text) => Err(Flaw::Grouped),
        None if has_unit(&text) => Err(Flaw::Unit),
        None => Err(Flaw::NotANumber),
    }
}

/// The ASCII form of a typeset minus sign or space, or of a full-width character.
fn plain_char(c: char) -> char {
    match c {
        '−' | '–' => '-',
        '\u{a0}' | '\u{2009}' | '\u{202f}' => ' ',
        '！'..='～' => fold(&c.to_string()).chars().next().unwrap_or(c),
        _ => c,
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The value of a number with thousands separators and this decimal mark: `1,234`, `1.234,5`, `1 234`.
pub(crate) fn grouped(text: &str, decimal_comma: bool) -> Option<f64> {
    let text: String = trim(text).chars().map(plain_char).collect();
    let (mark, other) = if decimal_comma { (',', '.') } else { ('.', ',') };
    let (whole, fraction) = text.split_once(mark).unwrap_or((&text, "0"));
    let groups: Vec<&str> = whole.trim_start_matches(['-', '+']).split([other, ' ', '\'']).collect();
    let is_grouped = matches!(groups[0].as_bytes(), [b'1'..=b'9', rest @ ..] if rest.len() < 3)
        && groups.len() > 1
        && groups[1..].iter().all(|group| group.len() == 3 && is_digits(group))
        && is_digits(fraction);
    is_grouped.then(|| format!("{}.{fraction}", whole.replace([other, ' ', '\''], "")).parse().ok())?
}

pub(crate) fn is_grouped(text: &str) -> bool {
    grouped(text, false).or(grouped(text, true)).is_some()
}

/// Whether the text is a quantity (`12 kg`, `1.5m`, `$3`, `40%`) and not a code (`12A`, `3rd`, `18-24`).
fn has_unit(text: &str) -> bool {
    let priced = text.trim_start_matches(['$', '€', '£', '¥']);
    let rest = priced.trim_start();
    let end = rest.find(|c: char| !c.is_ascii_digit() && !"+-.,".contains(c)).unwrap_or(rest.len());
    let (amount, unit) = rest.split_at(end);
    let is_amount = amount.replace(',', ".").parse::<f64>().is_ok() || is_grouped(amount);
    let is_code = priced == text && is_digits(amount) && unit.starts_with(char::is_alphabetic);
    is_amount && !is_code && !unit.trim().contains([' ', ':']) && !unit.contains(|c: char| c.is_ascii_digit())
}

/// What a cell suggests about its column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Missing,
    Number,
    /// Meant as a number, but not readable as one.
    Flawed,
    Word,
}

/// Classifies a cell before the file's decimal mark is known.
pub(crate) fn classify(text: &str, options: &Options) -> Class {
    match number(text.as_bytes(), text.contains(',')) {
        _ if options.marks_missing(text) => Class::Missing,
        Ok(value) if value.is_nan() => Class::Missing,
        Ok(_) => Class::Number,
        Err(Flaw::NotANumber) => Class::Word,
        Err(_) => Class::Flawed,
    }
}

/// Whether a cell is a number with either decimal mark.
pub(crate) fn is_number(text: &str) -> bool {
    classify(text, &Options::default()) == Class::Number
}
