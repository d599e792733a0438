//! Text within 80 columns: entries, tables and numbers.

use console::{Alignment, measure_text_width, pad_str, style, truncate_str};
use em_table::printable;

const WIDTH: usize = 80;
/// The width of an entry's label, and the most for a cell of a table.
const LABEL: usize = 12;
const CELL: usize = 39;

/// A space at which a line does not break.
pub const GLUE: &str = "\u{a0}";

/// Text under construction. Whatever is added is made safe for a terminal.
#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn gap(&mut self) {
        self.0.push('\n');
    }

    /// A label, and text that wraps beside it.
    pub fn entry(&mut self, label: &str, text: &str) {
        let labels = [label].into_iter().chain(std::iter::repeat(""));
        for (label, line) in labels.zip(wrap(text, WIDTH - LABEL)) {
            self.0 += &format!("{}{line}\n", style(format!("{label:LABEL$}")).bold());
        }
    }

    pub fn paragraph(&mut self, text: &str) {
        wrap(text, WIDTH).into_iter().for_each(|line| self.0 += &(line + "\n"));
    }

    /// A table whose first row is its header. Columns that do not fit go to further tables below.
    pub fn table(&mut self, rows: &[Vec<String>]) {
        let clean = |cell: &String| shorten(&printable(cell));
        let rows: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(clean).collect()).collect();
        let width = |column: usize| {
            rows.iter().filter_map(|row| row.get(column)).map(|cell| measure_text_width(cell)).max()
        };
        let widths: Vec<usize> = (0..).map_while(width).collect();
        let mut first = 1;
        while first < widths.len() {
            let mut used = widths[0];
            let fits = |&width: &&usize| {
                used += 2 + width;
                used <= WIDTH
            };
            let shown = first..first + widths[first..].iter().take_while(fits).count().max(1);
            self.gap();
            for (index, row) in rows.iter().enumerate() {
                let mut line = pad_str(&row[0], widths[0], Alignment::Left, None).into_owned();
                for (cell, &width) in row.iter().zip(&widths).take(shown.end).skip(first) {
                    line += &pad_str(cell, 2 + width, Alignment::Right, None);
                }
                let line = style(line.trim_end());
                self.0 += &format!("{}\n", if index == 0 { line.bold() } else { line });
            }
            first = shown.end;
        }
    }
}

impl From<Page> for String {
    fn from(page: Page) -> Self {
        page.0
    }
}

/// A long cell loses its middle, since names often differ only at their ends.
fn shorten(cell: &str) -> String {
    if measure_text_width(cell) <= CELL {
        return cell.into();
    }
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    format!("{}…{}", truncate_str(cell, CELL / 2, ""), reversed(&truncate_str(&reversed(cell), CELL / 2, "")))
}

fn wrap(text: &str, width: usize) -> Vec<String> {
    let options = textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).iter().map(|line| line.replace(GLUE, " ")).collect()
}

/// `1 row`, `12,000 rows`.
pub fn count(n: usize, noun: &str) -> String {
    let ending = match (n, noun.ends_with('s')) {
        (1, _) => "",
        (_, true) => "es",
        (_, false) => "s",
    };
    format!("{} {noun}{ending}", indicatif::HumanCount(n as u64))
}

/// A total of row weights, which is usually whole.
pub fn amount(n: f64) -> String {
    if n.fract() == 0.0 && n < 1e15 { indicatif::HumanCount(n as u64).to_string() } else { significant(n, 6) }
}

/// A number to so many significant digits, with all the digits of its whole part.
pub fn significant(value: f64, digits: usize) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size @ 1e-4..1e13 => {
            let decimals = digits.saturating_add_signed(-1 - size.log10().floor() as isize);
            format!("{value:.decimals$}")
        }
        _ => format!("{value:.*e}", digits - 1),
    }
}

/// The significant digits that show the largest of `values` to two digits of `resolution`, and at least 4.
pub fn digits(values: impl Iterator<Item = f64>, resolution: f64) -> usize {
    let ratio = values.map(f64::abs).fold(0.0, f64::max) / resolution;
    if ratio.is_finite() { (ratio.log10() as usize + 2).clamp(4, 12) } else { 4 }
}
