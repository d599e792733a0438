//! Paragraphs and tables for a terminal.

use textwrap::{Options, WordSplitter};

/// The columns that a paragraph fills.
const WIDTH: usize = 78;

/// Blocks of lines, with a blank line between them.
pub struct Text(Vec<String>);

impl Text {
    pub fn new(title: &str) -> Self {
        Self(vec![format!("{title}\n{}", "=".repeat(title.chars().count()))])
    }

    pub fn say(&mut self, paragraph: impl AsRef<str>) {
        let options = Options::new(WIDTH).word_splitter(WordSplitter::NoHyphenation);
        self.0.push(textwrap::fill(paragraph.as_ref(), options));
    }

    /// Lines whose cells are parted by `|`. The first column is set left and the others right.
    pub fn table(&mut self, header: &str, lines: impl IntoIterator<Item = String>) {
        let lines: Vec<String> = lines.into_iter().collect();
        let all = [header].into_iter().chain(lines.iter().map(String::as_str));
        let rows: Vec<Vec<&str>> = all.map(|line| line.split('|').collect()).collect();
        let width =
            |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max();
        let cell = |(column, cell): (usize, &&str)| match width(column).unwrap_or(0) {
            width if column == 0 => format!("  {cell:width$}"),
            width => format!("  {cell:>width$}"),
        };
        let line =
            |row: &Vec<&str>| row.iter().enumerate().map(cell).collect::<String>().trim_end().to_owned();
        self.0.push(rows.iter().map(line).collect::<Vec<_>>().join("\n"));
    }

    pub fn finish(self) -> String {
        self.0.join("\n\n") + "\n"
    }
}

/// The cells of one line of a table.
pub fn cells(cells: impl IntoIterator<Item = String>) -> String {
    cells.into_iter().collect::<Vec<_>>().join("|")
}
