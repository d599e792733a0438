//! What the user knows of a file.

use em_families::text::trim;

use crate::cell::number;

/// Settles what a file leaves in doubt. What is `None` is worked out. Messages name these as the `em` command does.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether the first row of a text table names its columns.
    pub header: Option<bool>,
    /// The ASCII character between cells. A space stands for any run of spaces.
    pub separator: Option<u8>,
    /// Whether one and a half is `1,5`. Once that is given, thousands separators are read too.
    pub decimal_comma: Option<bool>,
    /// More marks of a missing cell, such as `-999`.
    pub missing: Vec<String>,
    /// The encoding of text, if it is not UTF-8 and has no byte-order mark.
    pub encoding: Option<&'static encoding_rs::Encoding>,
}

impl Options {
    /// Whether a cell is one of the [`missing`](Self::missing) marks, in any letter case, or the same number.
    pub fn marks_missing(&self, cell: &str) -> bool {
        let value = |text: &str| number(text.as_bytes(), text.contains(',')).unwrap_or(f64::NAN);
        self.missing
            .iter()
            .any(|mark| trim(mark).eq_ignore_ascii_case(trim(cell)) || value(mark) == value(cell))
    }
}
