//! The two kinds of file.

use std::path::Path;

use em_core::{Error, Result};
use plotters::prelude::*;

use super::{Figure, UNITS};

/// The kind of file that a figure is written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Scalable vector graphics.
    Svg,
    /// A bitmap, at two pixels for each of the SVG's.
    Png,
}

impl Format {
    /// The format that a file's extension names.
    pub fn of(path: impl AsRef<Path>) -> Result<Self> {
        match path.as_ref().extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "svg" => Ok(Self::Svg),
            Some(extension) if extension == "png" => Ok(Self::Png),
            _ => Err(Error::parameter("plot file", format!("{:?} must end in .svg or .png", path.as_ref()))),
        }
    }
}

type Bytes = std::result::Result<Vec<u8>, Box<dyn std::error::Error + Send + Sync>>;

pub(super) fn svg(figure: &Figure, (width, height): (u32, u32)) -> Bytes {
    let mut svg = String::new();
    figure.draw(SVGBackend::with_string(&mut svg, (width, height)).into_drawing_area())?;
    // The view box stays in units, and is shown in pixels.
    let size = |units: u32| format!(r#"width="{}" height="{}""#, width / units, height / units);
    Ok(svg.replacen(&size(1), &size(UNITS), 1).into_bytes())
}

pub(super) fn png(figure: &Figure, (width, height): (u32, u32)) -> Bytes {
    let stride = 3 * width as usize;
    let mut fine = vec![0; stride * height as usize];
    figure.draw(BitMapBackend::with_buffer(&mut fine, (width, height)).into_drawing_area())?;
    // plotters leaves edges rough, so each pixel is the mean of two units by two.
    let mut smooth = Vec::with_capacity(fine.len() / 4);
    for rows in fine.chunks(2 * stride) {
        for left in (0..stride).step_by(6) {
            let sum = |at: usize| [0, 3, stride, stride + 3].map(|by| u16::from(rows[at + by])).iter().sum();
            smooth.extend([left, left + 1, left + 2].map(sum).map(|sum: u16| (sum / 4) as u8));
        }
    }
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width / 2, height / 2);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(&smooth)?;
    Ok(file)
}
