//! Users' text: how it is compared, and how it is shown safely.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// The characters of a name or value that a message quotes, and the items that it lists.
const QUOTED: usize = 60;
const LISTED: usize = 8;

/// Strips padding, and the quotes that a CSV parser leaves in place when a space precedes them.
pub fn trim(text: &str) -> &str {
    let text = text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{200b}' | '\u{feff}'));
    text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(text, str::trim)
}

/// The form in which names and levels are compared: no padding, letter case or Unicode variants.
pub fn fold(text: &str) -> String {
    trim(text).nfkc().collect::<String>().to_lowercase()
}

/// Escapes the characters that a terminal would obey instead of showing.
///
/// ```
/// assert_eq!(em_families::text::printable("\x1b[31mmass\n"), r"\u{1b}[31mmass\n");
/// assert_eq!(em_families::text::printable("Größe"), "Größe");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_control) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if is_control(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    Cow::Owned(escaped)
}

/// Control codes, and the marks that reverse the direction of the text after them.
fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A name or value as a message quotes it: printable, and cut short if it is long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(QUOTED) {
        Some((end, _)) => format!("'{}…'", printable(&text[..end])),
        None => format!("'{}'", printable(text)),
    }
}

/// The first few items, and how many more there are.
pub fn list(mut items: impl Iterator<Item = String>) -> String {
    let shown = items.by_ref().take(LISTED).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
