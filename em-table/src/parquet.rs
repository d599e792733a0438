//! Parquet, read column by column so that columns that are not selected cost nothing.

use std::collections::BTreeMap;
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::ColumnDescPtr;

use crate::column::check_width;
use crate::piece::{Cell, Piece, Plan};
use crate::reader::Source;
use crate::{BATCH_CELLS, Column, Error, Kind, Place, Reader, Result};

struct Parquet {
    file: SerializedFileReader<File>,
    next_group: usize,
    /// The reader of each selected column in the current row group.
    readers: BTreeMap<usize, ColumnReader>,
    left_in_group: usize,
    rows_read: u64,
}

pub(crate) fn open(file: File) -> Result<Reader> {
    let file = guarded(|| SerializedFileReader::new(file))?;
    let metadata = file.metadata().file_metadata();
    let in_groups: i128 = file.metadata().row_groups().iter().map(|group| i128::from(group.num_rows())).sum();
    if in_groups != metadata.num_rows().into() {
        let detail = format!("it promises {} rows, but its row groups hold {in_groups}", metadata.num_rows());
        return Err(Error::Damaged { format: "Parquet", detail });
    }
    if in_groups == 0 {
        return Err(Error::NoRows);
    }
    let leaves = metadata.schema_descr().columns();
    check_width(leaves.len() as u64)?;
    let columns =
        leaves.iter().enumerate().map(|(i, leaf)| Column::new(i, &name(leaf), kind(leaf))).collect();
    let pandas = metadata.key_value_metadata().into_iter().flatten().find(|entry| entry.key == "pandas");
    let pandas: Option<serde_json::Value> = pandas.and_then(|entry| entry.value.as_ref()?.parse().ok());
    let source = Parquet { file, next_group: 0, readers: BTreeMap::new(), left_in_group: 0, rows_read: 0 };
    let mut reader = Reader::new(source, columns, true);
    reader.index =
        serde_json::from_value(pandas.unwrap_or_default()["index_columns"].take()).unwrap_or_default();
    Ok(reader)
}

/// Runs a call into the `parquet` crate, which panics on some damaged files.
fn guarded<T>(call: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    let detail = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) if error.to_string().contains("Disabled feature") => {
            let (what, remedy) =
                ("Parquet with a compression that is not read", "use snappy, gzip, LZ4 or zstd");
            return Err(Error::Unsupported { what, remedy });
        }
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it cannot be decoded".into(),
    };
    Err(Error::Damaged { format: "Parquet", detail })
}

fn name(leaf: &ColumnDescPtr) -> String {
    if leaf.max_rep_level() > 0 { leaf.path().parts()[0].clone() } else { leaf.path().string() }
}

fn kind(leaf: &ColumnDescPtr) -> Kind {
    use ConvertedType::*;
    match (leaf.logical_type_ref(), leaf.converted_type(), leaf.physical_type()) {
        _ if leaf.max_rep_level() > 0 => Kind::Text,
        (Some(LogicalType::Unknown), ..) => Kind::Empty,
        (Some(LogicalType::Float16), ..) | (_, DECIMAL, _) => Kind::Numeric,
        (Some(LogicalType::Timestamp { .. } | LogicalType::Time { .. }), ..)
        | (_, DATE | TIME_MILLIS | TIME_MICROS | TIMESTAMP_MILLIS | TIMESTAMP_MICROS, _)
        | (.., Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY | Type::INT96) => Kind::Text,
        _ => Kind::Numeric,
    }
}

impl Parquet {
    fn start_group(&mut self, plan: Plan) -> Result<(), ParquetError> {
        let group = self.file.get_row_group(self.next_group)?;
        self.next_group += 1;
        self.left_in_group = group.metadata().num_rows().try_into()?;
        for &i in plan.selection.values.iter().map(|value| &value.0).chain(&plan.selection.verbatim) {
            self.readers.insert(i, group.get_column_reader(i)?);
        }
        Ok(())
    }
}

impl Source for Parquet {
    fn read(&mut self, plan: Plan) -> Result<Vec<Piece>> {
        let schema = self.file.metadata().file_metadata().schema_descr_ptr();
        let is_list = |&i: &usize| schema.column(i).max_rep_level() > 0;
        if let Some(i) = plan.selection.values.iter().map(|value| value.0).find(is_list) {
            return Err(Error::ListColumn { column: plan.columns[i].name.clone() });
        }
        while self.left_in_group == 0 {
            if self.next_group == self.file.num_row_groups() {
                return Ok(Vec::new());
            }
            guarded(|| self.start_group(plan))?;
        }
        let rows = self.left_in_group.min(BATCH_CELLS / self.readers.len().max(1));
        self.left_in_group -= rows;
        let mut fields = vec![Vec::new(); plan.columns.len()];
        for (i, reader) in &mut self.readers {
            fields[*i] = guarded(|| read_column(reader, &schema.column(*i), rows))?;
        }
        let mut piece = Piece::new(plan);
        for (row, number) in (0..rows).zip(self.rows_read + 1..) {
            piece.push(plan, Place::Row(number), |column| fields[column][row].cell())?;
        }
        self.rows_read += rows as u64;
        Ok(vec![piece])
    }
}

/// A cell that owns its text.
#[derive(Clone)]
enum Value {
    Number(Cell<'static>),
    Text(Vec<u8>),
}

impl Value {
    fn cell(&self) -> Cell<'_> {
        match self {
            Self::Number(cell) => *cell,
            Self::Text(bytes) => Cell::Text(bytes),
        }
    }
}

impl From<Field> for Value {
    fn from(field: Field) -> Self {
        Self::Number(match field {
            Field::Null => Cell::Float(f64::NAN),
            Field::Bool(x) => Cell::Integer(x.into()),
            Field::Byte(x) => Cell::Integer(x.into()),
            Field::Short(x) => Cell::Integer(x.into()),
            Field::Int(x) => Cell::Integer(x.into()),
            Field::Long(x) => Cell::Integer(x.into()),
            Field::UByte(x) => Cell::Integer(x.into()),
            Field::UShort(x) => Cell::Integer(x.into()),
            Field::UInt(x) => Cell::Integer(x.into()),
            Field::ULong(x) => Cell::Integer(x.into()),
            Field::Float16(x) => Cell::Float(x.into()),
            Field::Float(x) => Cell::Float(x.into()),
            Field::Double(x) => Cell::Float(x),
            Field::Str(text) => return Self::Text(text.into()),
            Field::Bytes(bytes) => return Self::Text(bytes.data().into()),
            // Decimals, dates and times.
            other => return Self::Text(other.to_string().into()),
        })
    }
}

fn read_column(
    reader: &mut ColumnReader,
    leaf: &ColumnDescPtr,
    rows: usize,
) -> Result<Vec<Value>, ParquetError> {
    use ColumnReader::*;
    // `Field` has no timestamp in nanoseconds, the unit that pandas writes.
    let in_nanos =
        matches!(leaf.logical_type_ref(), Some(LogicalType::Timestamp(t)) if t.unit == TimeUnit::NANOS);
    match reader {
        BoolColumnReader(r) => values(r, leaf, rows, |x| Ok(Field::Bool(x))),
        Int32ColumnReader(r) => values(r, leaf, rows, |x| Ok(Field::convert_int32(leaf, x))),
        Int64ColumnReader(r) if in_nanos => values(r, leaf, rows, |x| Ok(Field::TimestampMicros(x / 1000))),
        Int64ColumnReader(r) => values(r, leaf, rows, |x| Ok(Field::convert_int64(leaf, x))),
        Int96ColumnReader(r) => values(r, leaf, rows, |x| Ok(Field::convert_int96(leaf, x))),
        FloatColumnReader(r) => values(r, leaf, rows, |x| Ok(Field::Float(x))),
        DoubleColumnReader(r) => values(r, leaf, rows, |x| Ok(Field::Double(x))),
        ByteArrayColumnReader(r) => values(r, leaf, rows, |x| Field::convert_byte_array(leaf, x)),
        FixedLenByteArrayColumnReader(r) => {
            values(r, leaf, rows, |x| Field::convert_byte_array(leaf, x.into()))
        }
    }
}

/// Reads the next rows of a column, and puts its nulls back among the stored values. A list becomes text.
fn values<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    leaf: &ColumnDescPtr,
    rows: usize,
    convert: impl Fn(T::T) -> Result<Field, ParquetError>,
) -> Result<Vec<Value>, ParquetError> {
    let (mut depths, mut repeats, mut stored) = (Vec::new(), Vec::new(), Vec::new());
    if reader.read_records(rows, Some(&mut depths), Some(&mut repeats), &mut stored)?.0 != rows {
        return Err(ParquetError::EOF("a column has fewer rows than the file promises".into()));
    }
    let mut stored = stored.into_iter();
    let mut field = |at: usize| {
        let is_present = depths.get(at).is_none_or(|&depth| depth == leaf.max_def_level());
        is_present.then(|| stored.next()).flatten().map_or(Ok(Field::Null), &convert)
    };
    if leaf.max_rep_level() == 0 {
        return (0..rows).map(|row| field(row).map(Value::from)).collect();
    }
    let mut places = 0..;
    let list = |items: &[i16]| {
        let items = places.by_ref().take(items.len()).map(|at| field(at).map(|item| item.to_string()));
        let items = items.collect::<Result<Vec<_>, _>>()?.join(", ");
        Ok(Value::Text(if items == "null" { "[]".into() } else { format!("[{items}]").into() }))
    };
    repeats.chunk_by(|_, &next| next > 0).map(list).collect()
}
