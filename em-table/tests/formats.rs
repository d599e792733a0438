//! `.npy` and Parquet files, and generated or damaged input in every format.

use std::sync::Arc;

use em_table::{Batch, Defaults, Error, Kind, Reader, Reason, Result, Selection};
use parquet::basic::Compression;
use parquet::data_type::{ByteArrayType, DoubleType, Int32Type, Int64Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use proptest::prelude::*;
use proptest::sample::Index;

fn npy(dtype: &str, fortran: &str, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let header = format!("{{'descr': {dtype}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    let length = (header.len() as u16).to_le_bytes();
    b"\x93NUMPY\x01\x00".iter().copied().chain(length).chain(header.bytes()).chain(data).collect()
}

/// Two row groups with the same three rows.
fn parquet(compression: Compression) -> Vec<u8> {
    let schema = "message m { optional double x; required int64 id; required binary g (UTF8); required int32 day (DATE); }";
    let properties = WriterProperties::builder().set_compression(compression).build();
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties)).unwrap();
    for _ in 0..2 {
        let mut group = file.next_row_group().unwrap();
        for i in 0..4 {
            let mut column = group.next_column().unwrap().unwrap();
            match i {
                0 => column.typed::<DoubleType>().write_batch(&[1.5, -2.0], Some(&[1, 0, 1]), None),
                1 => column.typed::<Int64Type>().write_batch(&[7, 8, i64::MAX], None, None),
                2 => column.typed::<ByteArrayType>().write_batch(
                    &["ok", "b", "OK"].map(Into::into),
                    None,
                    None,
                ),
                _ => column.typed::<Int32Type>().write_batch(&[0, 1, 2], None, None),
            }
            .unwrap();
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}

fn numbers(bytes: Vec<u8>) -> Result<Batch> {
    let reader = Reader::from_bytes(bytes)?;
    let numeric: Vec<_> =
        (0..reader.columns().len()).filter(|&i| reader.columns()[i].kind == Kind::Numeric).collect();
    reader.select(Selection::new().numbers(numeric)).read_all()
}

#[test]
fn npy_types_and_orders_agree() {
    for file in [
        npy("'<f8'", "False", "(3, 2)", [1.0, 0.0, 1.0, 1.0, 0.0, 0.0].map(f64::to_le_bytes).concat()),
        npy("'>f4'", "True", "(3, 2)", [1.0, 1.0, 0.0, 0.0, 1.0, 0.0].map(f32::to_be_bytes).concat()),
        npy("'<i2'", "False", "(6,)", [1, 0, 1, 1, 0, 0].map(i16::to_le_bytes).concat()),
        npy("'|b1'", "False", "(2, 3)", [1, 0, 1, 1, 0, 0]),
    ] {
        assert_eq!(numbers(file).unwrap().values(), [1.0, 0.0, 1.0, 1.0, 0.0, 0.0]);
    }
}

#[test]
fn a_fortran_array_is_read_across_batches() {
    let rows = 300_000_u32;
    let file = npy("'<u4'", "True", "(300000, 2)", (0..2 * rows).flat_map(u32::to_le_bytes));
    assert!(
        numbers(file)
            .unwrap()
            .values()
            .iter()
            .copied()
            .eq((0..rows).flat_map(|i| [i, rows + i]).map(f64::from))
    );
}

#[test]
fn an_npy_file_that_lies_is_refused_on_opening() {
    for shape in ["(3, 2)", "(1000000000000, 8)", "(4294967296, 4294967296)"] {
        let opened = Reader::from_bytes(npy("'<f8'", "False", shape, [0; 16]));
        assert!(matches!(opened, Err(Error::Damaged { .. })), "{shape}");
    }
    assert!(matches!(Reader::from_bytes(*b"\x93NUMPY\x02\x00\xff\xff\xff\xff{"), Err(Error::Damaged { .. })));
}

#[test]
fn npy_messages_name_the_cause() {
    for (file, expected) in [
        (npy("'|O'", "False", "(1,)", [0; 8]), "objects"),
        (npy("[('a', '<f8')]", "False", "(1,)", [0; 8]), "records"),
        (npy("'|u1'", "False", "(2, 2, 2)", [0; 8]), "reshape"),
        (
            npy("'<f8'", "False", "(2,)", [0.0, f64::INFINITY].map(f64::to_le_bytes).concat()),
            "row 2, column 'x1': 'inf'",
        ),
    ] {
        let message = numbers(file).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn parquet_gives_numbers_levels_and_text() {
    for compression in [
        Compression::SNAPPY,
        Compression::LZ4,
        Compression::LZ4_RAW,
        Compression::GZIP(Default::default()),
        Compression::ZSTD(Default::default()),
    ] {
        let reader = Reader::from_bytes(parquet(compression)).unwrap();
        let kinds: Vec<_> = reader.columns().iter().map(|column| column.kind).collect();
        assert_eq!(kinds, [Kind::Numeric, Kind::Numeric, Kind::Text, Kind::Text]);
        let batch =
            reader.select(Selection::new().numbers([0]).levels([2]).verbatim([1, 3])).read_all().unwrap();
        assert_eq!(format!("{:?}", &batch.values()[6..]), "[1.5, 0.0, NaN, 1.0, -2.0, 0.0]");
        assert_eq!([batch.text(5, 0), batch.text(5, 1)], ["9223372036854775807", "1970-01-03"]);
        assert_eq!(batch.place(5).to_string(), "row 6");
    }
}

#[test]
fn a_list_is_copied_and_a_pandas_index_is_not_modelled() {
    let schema = "message m { optional group tags (LIST) { repeated group list { optional int32 element; } } required int32 day; required int32 x; }";
    let pandas = KeyValue::new("pandas".into(), r#"{"index_columns": ["day"]}"#.to_owned());
    let properties = WriterProperties::builder().set_key_value_metadata(Some(vec![pandas])).build();
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties)).unwrap();
    let mut group = file.next_row_group().unwrap();
    for (depths, repeats) in
        [(Some(&[3, 2, 3, 1, 3][..]), Some(&[0, 1, 1, 0, 0][..])), (None, None), (None, None)]
    {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<Int32Type>().write_batch(&[7, 3, 9], depths, repeats).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();

    let reader = Reader::from_bytes(file.into_inner().unwrap()).unwrap();
    assert_eq!(reader.default_columns(Defaults::default()).left_out, [(0, Reason::Text), (1, Reason::Index)]);
    let batch = reader.select(Selection::new().verbatim([0])).read_all().unwrap();
    assert_eq!([0, 1, 2].map(|row| batch.text(row, 0)), ["[7, null, 3]", "[]", "[9]"]);
}

/// Whatever the input, the reader gives sound rows or a message that is safe to print.
fn assert_sound(bytes: Vec<u8>) {
    match numbers(bytes) {
        Ok(batch) => {
            assert_eq!(batch.values().len(), batch.rows() * batch.width());
            assert!(!batch.values().iter().any(|value| value.is_infinite()));
        }
        Err(error) => assert!(!error.to_string().contains(char::is_control), "{error:?}"),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_files_never_panic(edits in prop::collection::vec(any::<(Index, u8)>(), 1..4), cut: Option<Index>) {
        let csv = b"# note\n\"a\";b;c\r\n1,5;2;\"x;\ny\"\r\n3;NA;z\r\n".to_vec();
        for mut file in [csv, npy("'<f4'", "True", "(3, 2)", [1; 24]), parquet(Compression::UNCOMPRESSED)] {
            for (place, byte) in &edits {
                *place.get_mut(&mut file) = *byte;
            }
            assert_sound(file[..cut.map_or(file.len(), |cut| cut.index(file.len()))].to_vec());
        }
    }

    #[test]
    fn jumbled_text_never_panics(words in prop::collection::vec(prop::sample::select(&[
        ",", ",", ";", "\t", " ", "\n", "\n", "\r", "\"", "#", "0", "1", "2.5", "a", "NA", "é", "\u{feff}", "\x1b", "Total",
    ]), 0..40)) {
        assert_sound(words.concat().into());
    }
}
