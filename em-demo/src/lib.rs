//! Six short lessons on EM, computed as they run.

use em_core::{Error, Result};
use em_plot::Figure;

/// A lesson in the list.
#[derive(Clone, Copy, Debug)]
pub struct Topic {
    /// What [`run`] knows it by.
    pub name: &'static str,
    /// What it shows, in at most 68 characters.
    pub summary: &'static str,
}

/// The lessons, in the order to take them.
pub const LESSONS: &[Topic] =
    &[Topic { name: "coins", summary: "Two coins, and no record of which was tossed" }];

/// A lesson that has been worked out.
#[derive(Clone, Debug)]
pub struct Lesson {
    /// Plain text within 80 columns, ending in a line break.
    pub text: String,
    /// Its picture.
    pub figure: Figure,
}

/// Works out the lesson of this name.
pub fn run(_name: &str) -> Result<Lesson> {
    Err(Error::unsupported("the lessons are not written yet", "try later"))
}
