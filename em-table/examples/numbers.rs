//! Prints the numeric columns of a table as plain CSV, and says which columns it leaves out.
//!
//! `cargo run -p em-table --example numbers -- FILE`

use std::error::Error;
use std::io;
use std::process::ExitCode;

use em_table::{Defaults, Dialect, Reader, Selection, Writer, printable};

fn main() -> ExitCode {
    let path = std::env::args().nth(1).unwrap_or("-".into());
    match print_numbers(&path) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{}: {error}", printable(&path));
            ExitCode::FAILURE
        }
    }
}

fn print_numbers(path: &str) -> Result<(), Box<dyn Error>> {
    let reader = Reader::open(path)?;
    let columns = reader.columns().to_vec();
    let mut choice = reader.default_columns(Defaults::default());
    let mut batch = reader.select(Selection::new().numbers(choice.columns.clone())).read_all()?;
    choice.drop_ids(&mut batch);
    for &(i, reason) in &choice.left_out {
        eprintln!("left out {}: {reason}", printable(&columns[i].name));
    }

    let mut writer = Writer::new(io::stdout().lock(), Dialect::default());
    writer.header(choice.columns.iter().map(|&i| &columns[i].name))?;
    writer.rows(batch.rows(), |i, row| batch.row(i).iter().for_each(|&value| row.float(value)))?;
    Ok(())
}
