//! Writing rows.

use std::io;

use em_table::{Dialect, Reader, Row, Selection, Writer};

fn written(dialect: Dialect, count: usize, fill: impl Fn(usize, &mut Row) + Sync) -> String {
    let mut out = Vec::new();
    Writer::new(&mut out, dialect).rows(count, fill).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn text_cannot_run_in_a_spreadsheet_or_a_terminal() {
    for (text, expected) in [
        ("=cmd()", "'=cmd()"),
        (" @x", "' @x"),
        ("-1+2", "'-1+2"),
        ("\t=1", "\"'\t=1\""),
        ("a;=1", "\"a;=1\""),
        ("-1.5e3", "-1.5e3"),
        ("\x1b[2J\r", r"\u{1b}[2J\r"),
        ("a \"b\"\r\nc", "\"a \"\"b\"\"\r\nc\""),
        ("", "NA"),
    ] {
        assert_eq!(written(Dialect::default(), 1, |_, row| row.text(text)), format!("{expected}\n"));
    }
}

#[test]
fn floats_read_back_exactly_in_every_dialect() {
    let value =
        |i: usize| if i % 9 == 4 { f64::NAN } else { (i as f64).sin() * 10_f64.powi(i as i32 % 41 - 20) };
    for (separator, decimal_comma) in
        [(b',', false), (b',', true), (b';', true), (b'\t', false), (b' ', true)]
    {
        let dialect = Dialect { separator, decimal_comma };
        let text = written(dialect, 3000, |i, row| (2 * i..2 * i + 2).for_each(|i| row.float(value(i))));
        let reader = Reader::from_bytes(text).unwrap();
        assert_eq!(reader.dialect(), dialect);
        let batch = reader.select(Selection::new().numbers([0, 1])).read_all().unwrap();
        assert!(batch.values().iter().map(|x| x.to_bits()).eq((0..6000).map(|i| value(i).to_bits())));
    }
}

#[test]
fn a_closed_pipe_is_an_error() {
    let (_, pipe) = io::pipe().unwrap();
    let error = Writer::new(pipe, Dialect::default()).rows(3, |i, row| row.integer(i)).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::BrokenPipe);
}
