//! Text from files, made safe for a terminal.

use std::borrow::Cow;

/// Escapes the characters that a terminal would obey instead of showing.
///
/// ```
/// assert_eq!(em_table::printable("\x1b[31mmass\n"), r"\u{1b}[31mmass\n");
/// assert_eq!(em_table::printable("Größe"), "Größe");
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
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("'{}…'", printable(&text[..end])),
        None => format!("'{}'", printable(text)),
    }
}
