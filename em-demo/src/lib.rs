//! Short lessons on EM, computed as they run.
//!
//! ```
//! let lesson = em_demo::run("coins")?;
//! println!("{}", lesson.text);
//! assert!(lesson.figure.render(em_plot::Format::Svg)?.starts_with(b"<svg"));
//! # Ok::<(), em_core::Error>(())
//! ```

mod lessons;
mod text;

use em_core::{Error, Result};
use em_plot::Figure;
use lessons::{balls, bound, coins, heights, patterns, pitfalls, soft};

/// A lesson in the list.
#[derive(Clone, Copy, Debug)]
pub struct Topic {
    /// What [`run`] knows it by.
    pub name: &'static str,
    /// What it shows, in at most 68 characters.
    pub summary: &'static str,
    teach: fn() -> Result<Lesson>,
}

/// The lessons, in the order to take them.
pub const LESSONS: &[Topic] = &[
    Topic { name: "coins", summary: "Two coins, and no record of which was tossed", teach: coins::teach },
    Topic {
        name: "balls",
        summary: "Colours give parameters, parameters give colours: EM in three acts",
        teach: balls::teach,
    },
    Topic {
        name: "heights",
        summary: "Two groups found in one histogram, and a new height classified",
        teach: heights::teach,
    },
    Topic {
        name: "soft",
        summary: "Where the hard borders of k-means go wrong and a mixture does not",
        teach: soft::teach,
    },
    Topic {
        name: "bound",
        summary: "Why EM climbs: Q, the entropy and Jensen's lower bound",
        teach: bound::teach,
    },
    Topic {
        name: "patterns",
        summary: "Prototypes recovered from noisy binary images",
        teach: patterns::teach,
    },
    Topic {
        name: "pitfalls",
        summary: "What goes wrong: a local maximum, a collapse, too many components",
        teach: pitfalls::teach,
    },
];

/// A lesson that has been worked out.
#[derive(Clone, Debug)]
pub struct Lesson {
    /// Plain text within 80 columns, ending in a line break.
    pub text: String,
    /// Its picture.
    pub figure: Figure,
}

/// Works out the lesson of this name.
pub fn run(name: &str) -> Result<Lesson> {
    let topic = LESSONS.iter().find(|topic| topic.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let names: Vec<_> = LESSONS.iter().map(|topic| topic.name).collect();
        Error::parameter("lesson", format!("{name:?} is not one of {}", names.join(", ")))
    })?;
    (topic.teach)()
}
