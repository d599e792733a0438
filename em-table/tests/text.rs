//! Text files as people save them.

use std::io::Write;

use em_table::{Batch, Defaults, Error, Flaw, Kind, Place, Reader, Reason, Result, Selection};

/// Reads the default columns, and gives their names.
fn read(bytes: impl Into<Vec<u8>>) -> Result<(Vec<String>, Batch)> {
    let reader = Reader::from_bytes(bytes)?;
    let chosen = reader.default_columns(Defaults::default()).columns;
    let names = chosen.iter().map(|&i| reader.columns()[i].name.clone()).collect();
    Ok((names, reader.select(Selection::new().numbers(chosen)).read_all()?))
}

#[track_caller]
fn assert_reads(bytes: impl AsRef<[u8]>, names: &[&str], values: &[f64]) {
    let text = String::from_utf8_lossy(bytes.as_ref());
    let (found, batch) = read(bytes.as_ref()).unwrap_or_else(|error| panic!("{text:?}: {error}"));
    assert_eq!(found, names, "{text:?}");
    assert_eq!(format!("{:?}", batch.values()), format!("{values:?}"), "{text:?}");
}

#[track_caller]
fn message(text: impl Into<Vec<u8>>) -> String {
    read(text).unwrap_err().to_string()
}

const VALUES: [f64; 6] = [1.5, 20.0, -2.25, 31.0, 3.0, 47.0];

#[test]
fn every_spelling_of_a_table_gives_the_same_rows() {
    for text in [
        "a,b\n1.5,20\n-2.25,31\n3,47\n",
        "a,b\r\n1.5,20\r\n-2.25,31\r\n3,47",
        "a,b\r1.5,20\r-2.25,31\n3,47\r",
        "\u{feff}a,b\n1.5,20\n-2.25,31\n3,47\n",
        "a;b\n1.5;20\n-2.25;31\n3;47\n",
        "a;b\n1,5;20\n-2,25;31\n3;47\n",
        "a\tb\n1,5\t20\n-2,25\t31\n3\t47\n",
        "a|b\n1.5|20\n-2.25|31\n3|47\n",
        "a,b\n\"1,5\",20\n\"-2,25\",31\n3,47\n",
        "    a   b\n  1.5  20\n-2.25 \t31 \n    3  47\n",
        "a b\n1,5 20\n-2,25 31\n3 47\n",
        "\"a\", \"b\"\n\"1.5\", \"20\"\n -2.25 ,31\n+3,4.7e1\n",
        "a,b\n１.５,20\n−2.25,31\u{a0}\n3,47\n",
        "\n\n,\na,b\n\n1.5,20\n  \n-2.25,31\n3,47\n\n",
        "a,b,\n1.5,20,\n-2.25,31,\n3,47,\n",
        "a,b\n1.5,20,\n-2.25,31,\n3,47,\n",
        "a,b,\n1.5,20\n-2.25,31\n3,47\n",
        "My title\na, b\n1.5, 20\n-2.25, 31\n3, 47\n",
        "Survey, 2024\n\na,b\n1.5,20\n-2.25,31\n3,47\n",
        "Survey,\n,\na,b\n1.5,20\n-2.25,31\n3,47\n",
        "Exported,Monday\nRows,3\n\na,b\n1.5,20\n-2.25,31\n3,47\n",
        "```csv\na,b\n1.5,20\n-2.25,31\n3,47\n```\n",
        "sep=;\na;b\n1.5;20\n-2.25;31\n3;47\n",
        "# one, two\n#three\na,b\n1.5,20\n# four\n-2.25,31\n3,47\n",
        "# a b\n1.5 20\n-2.25 31\n3 47\n",
        "# a,b\n1.5,20\n-2.25,31\n3,47\n",
        ",a,b\n0,1.5,20\n1,-2.25,31\n2,3,47\n",
        "\"a\" \"b\"\n\"1\" 1.5 20\n\"2\" -2.25 31\n\"3\" 3 47\n",
        "a,b\nMazda RX4,1.5,20\nFiat,-2.25,31\nVolvo,3,47\n",
        "a,note,b\n1.5,\"x,\ny\",20\n-2.25,a 5\" pipe,31\n3,\"\"\"\",47\n",
    ] {
        assert_reads(text, &["a", "b"], &VALUES);
    }
}

#[test]
fn utf16_and_gzip_are_decoded() {
    let utf16: Vec<u8> =
        "\u{feff}a\tb\n1.5\t20\n-2.25\t31\n3\t47\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_reads(&utf16, &["a", "b"], &VALUES);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&utf16).unwrap();
    let gzip = gzip.finish().unwrap();
    assert_reads(&gzip, &["a", "b"], &VALUES);
    assert!(matches!(read(&gzip[..gzip.len() - 12]), Err(Error::Io(_))));
}

#[test]
fn without_a_header_the_first_row_is_data() {
    for text in [
        "1.5,20\n-2.25,31\n3,47\n",
        "1,5;20\n-2,25;31\n3;47\n",
        "1,5 20\n-2,25 31\n3 47\n",
        "# made by a script\n1.5 20\n-2.25 31\n3 47\n",
        "1.5,20,red\n-2.25,31,green\n3,47,blue\n",
    ] {
        assert_reads(text, &["x1", "x2"], &VALUES);
    }
    assert_reads("1,2\n3,4\n", &["x1", "x2"], &[1.0, 2.0, 3.0, 4.0]);
    assert_reads("NA,red\n2,blue\n", &["x1"], &[f64::NAN, 2.0]);
    assert!(!Reader::from_bytes("yes,no\nno,no\nyes,yes\n").unwrap().has_header());
    assert!(Reader::from_bytes("q1,q2\nno,no\nyes,yes\n").unwrap().has_header());
}

#[test]
fn numbers_can_be_names() {
    assert_reads("0,1\n0.5,1.5\n2.0,3.0\n", &["0", "1"], &[0.5, 1.5, 2.0, 3.0]);
    assert_reads(",0,1\n0,5,6\n1,7,9\n", &["0", "1"], &[5.0, 6.0, 7.0, 9.0]);
    assert_reads("land,2019,2020\nChad,1.5,2.5\n", &["2019", "2020"], &[1.5, 2.5]);
    assert_reads("land,2019,2020\nChad,15,25\n", &["2019", "2020"], &[15.0, 25.0]);
    assert_reads("5 min,10 min\n1,2\n", &["5 min", "10 min"], &[1.0, 2.0]);
}

#[test]
fn a_first_row_of_numbers_is_names_or_data_or_in_doubt() {
    let has_header = |first: &str, cell: fn(usize) -> f64| {
        let width = first.lines().last().unwrap().split(',').count();
        let row = |i: usize| {
            Vec::from_iter((0..width).map(|j| cell((i * width + j) * 37 % 101).to_string())).join(",")
        };
        match Reader::from_bytes(format!("{first}\n{}\n", Vec::from_iter((0..60).map(row)).join("\n"))) {
            Err(Error::Header { .. }) => None,
            reader => Some(reader.unwrap().has_header()),
        }
    };
    let [hundreds, small, bits, shares, heights]: [fn(usize) -> f64; 5] = [
        |i| 100.0 + i as f64,
        |i| (i % 7) as f64,
        |i| (i % 2) as f64,
        |i| i as f64 / 128.0 + 0.001,
        |i| 150.1 + i as f64,
    ];
    assert_eq!(has_header("0,1,2,3,4", hundreds), Some(true));
    assert_eq!(has_header("1990,2000,2005", hundreds), Some(true));
    assert_eq!(has_header("Shares,,\n1990,2000,2005", shares), Some(true));
    assert_eq!(has_header("400.5,410.2,431", shares), Some(true));
    assert_eq!(has_header("0", heights), None);
    assert_eq!(has_header("0,1,2,3,4", small), None);
    assert_eq!(has_header("3,47", shares), None);
    assert_eq!(has_header("0,1", bits), Some(false));
    assert_eq!(has_header("0", small), Some(false));
    assert_eq!(has_header("1,3,4,6", small), Some(false));
    assert_eq!(has_header("170", heights), Some(false));
    assert_reads("1,2,3\n4,5,6\n", &["x1", "x2", "x3"], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
}

#[test]
fn a_single_column_stays_single() {
    for text in [
        "body mass\n9.172\n9.35\n7\n",
        "body mass\n9,172\n9,35\n7\n",
        "Survey\n\nbody mass\n9.172\n9.35\n7\n",
    ] {
        assert_reads(text, &["body mass"], &[9.172, 9.35, 7.0]);
    }
    assert_reads("\"v\"\n\"1\" 2.5\n\"2\" 3.5\n", &["v"], &[2.5, 3.5]);
    assert_reads("\"v\"\n\"1\",2\n\"2\",3\n", &["v"], &[2.0, 3.0]);
    assert_reads("sep=,\nv\n1\n\"\"\n\n3\n", &["v"], &[1.0, 3.0]);
    assert_reads("Survey\n\"\"\nv\n1\n", &["v"], &[1.0]);
    assert!(message("mass\n12 kg\n13 kg\n").contains("'12 kg' has a unit"));
}

#[test]
fn missing_cells_are_nan() {
    let (_, batch) = read("a,b\n1,\n2,NA\n3,nan\n4, n/a\n5,NULL\n6,?\n7,.\n8,.a\n9,#N/A\n1,.5\n").unwrap();
    assert_eq!(batch.column(1).filter(|value| value.is_nan()).count(), 9);
    assert_reads("#N/A,NA\n1,2\n", &["x1", "x2"], &[f64::NAN, f64::NAN, 1.0, 2.0]);
}

#[test]
fn a_row_of_empty_cells_keeps_its_line() {
    for text in ["a,b\r\n,\r\n1,2\r\n\r\n , \r\n", "a\tb\n\t\n1\t2\n\n\t\n"] {
        assert_reads(text, &["a", "b"], &[1.0, 2.0]);
        let all = Reader::from_bytes(text)
            .unwrap()
            .select(Selection::new().numbers([1]).empty_rows())
            .read_all()
            .unwrap();
        assert_eq!((format!("{:?}", all.values()), all.place(2)), ("[NaN, 2.0, NaN]".into(), Place::Line(5)));
    }
}

#[test]
fn a_label_that_recurs_is_no_total() {
    assert_reads("kind,a\ntotal,1\npartial,2\npartial,3\ntotal,4\n", &["a"], &[1.0, 2.0, 3.0, 4.0]);
    let reader = Reader::from_bytes("grade,a\ngood,1\naverage,2\n").unwrap();
    assert!(
        reader.select(Selection::new().known_levels(0, ["average", "good"]).numbers([1])).read_all().is_ok()
    );
}

#[test]
fn a_name_keeps_its_hash() {
    assert_reads("# of rooms,b\n1,2\n", &["# of rooms", "b"], &[1.0, 2.0]);
    assert_reads("#rooms,b\n1,2\n", &["#rooms", "b"], &[1.0, 2.0]);
    assert_reads("# of rooms\n1\n", &["# of rooms"], &[1.0]);
    assert_eq!(Reader::from_bytes("# rooms,b\n1,2\n").unwrap().find("# rooms").unwrap(), 0);
}

#[test]
fn a_bad_cell_is_an_error_wherever_it_is() {
    for (cell, expected) in [
        ("#DIV/0!", Flaw::Formula),
        ("12 kg", Flaw::Unit),
        ("about 3", Flaw::NotANumber),
        ("\"1,234\"", Flaw::Grouped),
        ("-inf", Flaw::Infinite),
        ("1e999", Flaw::Infinite),
    ] {
        for (header, above) in [("", 0), ("x1,x2\n", 0), ("x1,x2\n", 3), ("x1,x2\n", 70_000)] {
            let text = format!("{header}{}{cell},7\n1.5,2\n2.5,3\n", "1.25,22\n".repeat(above));
            let Err(Error::BadCell { place, column, value, flaw }) = read(text) else {
                panic!("{cell} {above}")
            };
            assert_eq!(place, Place::Line((header.lines().count() + above + 1) as u64));
            assert_eq!((column.as_str(), value.as_str(), flaw), ("x1", cell.trim_matches('"'), expected));
        }
    }
}

#[test]
fn a_bad_cell_in_another_column_is_no_error() {
    let reader = Reader::from_bytes(&b"a,b\n1,#REF!\n2,\xff\n"[..]).unwrap();
    assert_eq!(reader.select(Selection::new().numbers([0])).read_all().unwrap().values(), [1.0, 2.0]);
}

#[test]
fn messages_name_the_place_and_the_cause() {
    let totals = format!("a,b\n{}30,45\n", "2,3\n".repeat(15));
    for (text, expected) in [
        ("a,b\nmm,kg\n1,2\n3,4\n", "line 2, column 'a': 'mm' is not a number; if this row holds units"),
        ("a,b\n1,2\n\nx,y\n3,4\n5,6\n", "line 4, column 'a': 'x'"),
        ("a\tb\n1,234\t2\n2,345\t3\n", "line 2, column 'a': '1,234' may have a thousands separator"),
        ("a;b\n1,5;3.750\n2,5;3.800\n", "'3.750' may have a thousands separator"),
        ("a;b\n4;670\n5;1.033\n", "'1.033' may have a thousands separator"),
        (
            "a;b\n4;617\n5;1,234\n",
            "'1,234' may have a thousands separator; give the decimal mark with --decimal",
        ),
        ("a;b\n4;2.617\n5;1.234\n", "'2.617' may have a thousands separator"),
        ("a\tb\n4\t617\n5\t1.234\n", "'1.234' may have a thousands separator"),
        ("n,a\nx,1\n\"big,2\nx,3\n\"big,4\nx,5\n", "line 3 opens a quote"),
        ("n,a\nx,1\n\"big,2\nx,3\npipe 5\",4\nx,5\n", "line 3 opens a quote"),
        ("n,a\nx,1\ny,2\nz,3\nTotal,6\nAverage,2\n,\n", "line 5 is a totals row"),
        ("n,a\nx,1\ny,2\nz,3\nMean:,2\n", "line 5 is a totals row or an average"),
        (&format!("{totals}2,3\n"), "line 17 is a totals row"),
        ("a\n1,234\n950\n", "'1,234' may have a thousands separator"),
        ("a,b\n1,2\n3\n4,5\n", "line 3 has 1 of the table's 2 cells and ends before column 'b': '3'"),
        ("a,b,c\n1,2\n3,4\n", "line 2 has 2 of the table's 3 cells"),
        ("1,2\n3,4,5\n6,7,8\n", "line 1 has 2 of the table's 3 cells"),
        ("a,b\r\n1,2\r\n3,4,9\r\n4,5\r\n", "line 3 has '9' in column 3"),
        ("a,b\n1,x\n2,y\n3,\"z\n4,w\n", "line 4 opens a quote"),
        ("\"a,b\n1,2\n", "line 1 opens a quote"),
        ("n,a\nx,1\ny,2\nTotal,3\n", "line 4 is a totals row"),
        ("a,b\n1,1\n5,2\nTotal,3\n", "line 4 is a totals row"),
        (&totals, "line 17 is a totals row"),
        ("PK\x03\x04....", "Excel workbook"),
        ("a\0,\0b\0\n\0c\0,\0d\0\n\0", "UTF-16 without a byte-order mark"),
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("\x1b[2Ja,b\n1,2\n\x07,3\n", r"column '\u{1b}[2Ja': '\u{7}'"),
        (&"1,".repeat(100_005), "the limit is 100000"),
    ] {
        assert!(message(text).contains(expected), "{text:?}: {}", message(text));
    }
}

#[test]
fn names_match_loosely_but_never_by_guessing() {
    let reader = Reader::from_bytes("x,X, Body Mass ,ab,AB\n1,2,3,4,5\n").unwrap();
    assert_eq!(["x", "X", "body mass", "BODY_MASS"].map(|name| reader.find(name).unwrap()), [0, 1, 2, 2]);
    assert!(matches!(reader.find("Ab"), Err(Error::AmbiguousColumn { first: 4, second: 5, .. })));
    assert!(
        matches!(reader.find("bodymas"), Err(Error::NoSuchColumn { nearest, .. }) if nearest == "Body Mass")
    );
}

#[test]
fn kinds_follow_the_cells() {
    let text = "n,flag,date,ages,code,none,gaps\n1,yes,2024-01-02,18-24,12A,,-\n2,no,2024-01-03,25-34,3B,NA,-\n3,no,,,,,4\n";
    let kinds: Vec<_> =
        Reader::from_bytes(text).unwrap().columns().iter().map(|column| column.kind).collect();
    assert_eq!(
        kinds,
        [Kind::Numeric, Kind::Text, Kind::Text, Kind::Text, Kind::Text, Kind::Empty, Kind::Numeric]
    );
}

fn left_out(text: &str, defaults: Defaults) -> Vec<(usize, Reason)> {
    let reader = Reader::from_bytes(text).unwrap();
    let mut choice = reader.default_columns(defaults);
    let mut batch = reader.select(Selection::new().numbers(choice.columns.clone())).read_all().unwrap();
    choice.drop_ids(&mut batch);
    assert_eq!(batch.values().len(), batch.rows() * choice.columns.len());
    choice.left_out
}

#[test]
fn ids_are_left_out_unless_they_are_the_data() {
    let (plain, counted) = (Defaults::default(), "n,f\n0,16\n1,26\n2,27\n3,18\n4,11\n5,6\n");
    assert_eq!(left_out(counted, plain), [(0, Reason::Id)]);
    assert_eq!(left_out(counted, Defaults { reserved: &[1], ..plain }), []);
    assert_eq!(left_out(counted, Defaults { weighted: true, ..plain }), []);
    assert_eq!(left_out(&format!("{counted}0,3\n"), plain), []);
    assert_eq!(left_out("x,Patient ID\n1.5,70\n2.5,12\n", plain), [(1, Reason::Id)]);
    assert_eq!(left_out(",x\n7,1.5\n3,2.5\n", plain), [(0, Reason::Index)]);
    assert_eq!(left_out(",count\n7,1\n3,2\n", Defaults { reserved: &[1], ..plain }), []);
}

#[test]
fn levels_ignore_spelling() {
    let reader = Reader::from_bytes("g,n\nRé,1\n RE\u{301} ,1.0\nNA,2\nb,\n").unwrap();
    let mut batches = reader.select(Selection::new().levels([0]).known_levels(1, ["2"]));
    let values = format!("{:?}", batches.read_all().unwrap().values());
    assert_eq!(values, "[0.0, 1.0, 0.0, 1.0, NaN, 0.0, 1.0, NaN]");
    assert_eq!(batches.levels(0), ["Ré", "b"]);
    assert_eq!(batches.levels(1), ["2", "1"]);
}

#[test]
fn batches_keep_order_lines_and_levels() {
    let (rows, padding) = (40_000, "x".repeat(100));
    let note = |i| format!("{padding}\r\n\"{i},");
    let body: String =
        (0..rows).map(|i| format!("{i},g{},\"{}\"\r\n", i / 7, note(i).replace('"', "\"\""))).collect();
    let reader = Reader::from_bytes(format!("i,g,note\r\n{body}")).unwrap();
    let batches: Vec<_> = reader.select(Selection::new().numbers([0]).levels([1]).verbatim([2])).collect();
    assert!(batches.len() > 1);
    let mut i = 0;
    for batch in batches.into_iter().map(Result::unwrap) {
        for row in 0..batch.rows() {
            assert_eq!(batch.row(row), [i as f64, (i / 7) as f64]);
            assert_eq!((batch.text(row, 0), batch.place(row)), (&*note(i), Place::Line(2 + 2 * i)));
            i += 1;
        }
    }
    assert_eq!(i, rows);
}
