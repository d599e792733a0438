//! NumPy's `.npy` format.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use npyz::{DType, Deserialize, NpyFile, NpyHeader, Order, TypeChar, half::f16};

use crate::column::check_width;
use crate::piece::{Cell, Piece, Plan};
use crate::reader::Source;
use crate::{BATCH_CELLS, Column, Error, Kind, Place, Reader, Result};

/// NumPy's own limit.
const MAX_HEADER_BYTES: u64 = 10_000;

type Cells = io::Result<Vec<Cell<'static>>>;
type Decode = fn(NpyFile<&[u8]>, usize) -> Cells;

struct Npy {
    file: File,
    header: NpyHeader,
    decode: Decode,
    /// The offset of the data, and the bytes in each cell.
    start: u64,
    cell_bytes: u64,
    rows: u64,
    next_row: u64,
}

pub(crate) fn open(mut file: File) -> Result<Reader> {
    let (header, start) = read_header(&mut file)?;
    let (decode, cell_bytes) = decoder(&header.dtype()).ok_or_else(not_numbers)?;
    let (rows, width) = match *header.shape() {
        [rows] => (rows, 1),
        [rows, width] => (rows, width),
        _ => {
            let what = "an array with neither one nor two dimensions";
            return Err(Error::Unsupported { what, remedy: "reshape it to rows by columns" });
        }
    };
    let held = file.metadata()?.len().saturating_sub(start);
    if header.len().checked_mul(cell_bytes) != Some(held) {
        return Err(damaged(format!("its header promises {rows} by {width} numbers in {held} bytes")));
    }
    if rows == 0 {
        return Err(Error::NoRows);
    }
    let columns = (0..check_width(width)?).map(|i| Column::new(i, "", Kind::Numeric)).collect();
    Ok(Reader::new(Npy { file, header, decode, start, cell_bytes, rows, next_row: 0 }, columns, false))
}

/// Returns the header and its length. `npyz` trusts the sizes and nesting in a header, so they are checked first.
fn read_header(file: &mut File) -> Result<(NpyHeader, u64)> {
    let mut head = Vec::new();
    file.rewind()?;
    file.take(MAX_HEADER_BYTES).read_to_end(&mut head)?;
    let (start, length) = match head.get(6..12) {
        Some(&[1, _, a, b, ..]) => (10, u16::from_le_bytes([a, b]).into()),
        Some(&[_, _, a, b, c, d]) => (12, u32::from_le_bytes([a, b, c, d])),
        _ => return Err(damaged("its header is cut short")),
    };
    let text =
        head[start..].get(..length as usize).ok_or_else(|| damaged("its header has a false length"))?;
    if text.iter().filter(|byte| b"{[(".contains(byte)).count() > 2 {
        return Err(not_numbers());
    }
    String::from_utf8_lossy(text)
        .split(|c: char| !c.is_ascii_digit())
        .filter(|digits| !digits.is_empty())
        .try_fold(1, |size: u64, digits| size.checked_mul(digits.parse::<u64>().ok()?.max(1)))
        .ok_or_else(|| damaged("its header promises more numbers than any file holds"))?;
    let header = NpyHeader::from_reader(&head[..]).map_err(|_| damaged("its header cannot be parsed"))?;
    Ok((header, (start + text.len()) as u64))
}

fn decoder(dtype: &DType) -> Option<(Decode, u64)> {
    let DType::Plain(plain) = dtype else { return None };
    let decode: Decode = match (plain.type_char(), plain.size_field()) {
        (TypeChar::Float, 8) => |file, n| cells(file, n, Cell::Float),
        (TypeChar::Float, 4) => |file, n| cells(file, n, |x: f32| Cell::Float(x.into())),
        (TypeChar::Float, 2) => |file, n| cells(file, n, |x: f16| Cell::Float(x.into())),
        (TypeChar::Int, 8) => integers::<i64>,
        (TypeChar::Int, 4) => integers::<i32>,
        (TypeChar::Int, 2) => integers::<i16>,
        (TypeChar::Int, 1) => integers::<i8>,
        (TypeChar::Uint, 8) => integers::<u64>,
        (TypeChar::Uint, 4) => integers::<u32>,
        (TypeChar::Uint, 2) => integers::<u16>,
        (TypeChar::Uint, 1) => integers::<u8>,
        (TypeChar::Bool, 1) => integers::<bool>,
        _ => return None,
    };
    Some((decode, plain.size_field()))
}

fn integers<T: Deserialize + Into<i128>>(file: NpyFile<&[u8]>, count: usize) -> Cells {
    cells(file, count, |x: T| Cell::Integer(x.into()))
}

fn cells<T: Deserialize>(file: NpyFile<&[u8]>, count: usize, cell: impl Fn(T) -> Cell<'static>) -> Cells {
    file.data().map_err(io::Error::other)?.take(count).map(|x| x.map(&cell)).collect()
}

fn damaged(detail: impl Into<String>) -> Error {
    Error::Damaged { format: ".npy", detail: detail.into() }
}

fn not_numbers() -> Error {
    Error::Unsupported {
        what: "an array of records, objects, text, dates or complex numbers",
        remedy: "save a plain array of floats, integers or booleans",
    }
}

impl Npy {
    /// Reads cells that lie next to each other in the file.
    fn run(&mut self, first: u64, count: usize) -> Cells {
        let mut bytes = vec![0; count * self.cell_bytes as usize];
        self.file.seek(SeekFrom::Start(self.start + first * self.cell_bytes))?;
        self.file.read_exact(&mut bytes)?;
        (self.decode)(NpyFile::with_header(self.header.clone(), &bytes), count)
    }
}

impl Source for Npy {
    fn read(&mut self, plan: Plan) -> Result<Vec<Piece>> {
        let (width, first) = (plan.columns.len(), self.next_row);
        let rows = (self.rows - first).min((BATCH_CELLS / width) as u64) as usize;
        if rows == 0 {
            return Ok(Vec::new());
        }
        let (cells, row_step, column_step) = match self.header.order() {
            Order::C => (self.run(first * width as u64, rows * width)?, width, 1),
            Order::Fortran => {
                let mut cells = Vec::with_capacity(rows * width);
                for column in 0..width as u64 {
                    cells.extend(self.run(column * self.rows + first, rows)?);
                }
                (cells, 1, rows)
            }
        };
        let mut piece = Piece::new(plan);
        for row in 0..rows {
            self.next_row += 1;
            piece.push(plan, Place::Row(self.next_row), |column| {
                cells[row * row_step + column * column_step]
            })?;
        }
        Ok(vec![piece])
    }
}
