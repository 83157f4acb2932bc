//! A tensor as text, laid out as PyTorch does.

use std::fmt;

use tenon_core::{Category, DType, Device, Result, c128};

use super::Tensor;
use crate::{context, ops};

/// A tensor with more elements shows only the edges of each dimension.
const LARGEST_WHOLE: i64 = 1000;
const EDGE: i64 = 3;
/// Even the edges are too many at a high rank.
const MOST_SHOWN: i64 = 100_000;
const LINE_WIDTH: usize = 80;
const OPENING: &str = "tensor(";

/// How all the floats of a tensor are written.
#[derive(Clone, Copy)]
enum Style {
    Whole,
    Fixed(usize),
    Scientific(usize),
}

impl Style {
    fn suiting(values: impl Iterator<Item = f64>, precision: usize) -> Style {
        let magnitudes: Vec<f64> = values.map(f64::abs).filter(|value| value.is_finite() && *value != 0.0).collect();
        let (low, high) = magnitudes.iter().fold((f64::INFINITY, 0f64), |(low, high), &x| (low.min(x), high.max(x)));
        if high / low > 1000.0 || high > 1e8 || low < 1e-4 {
            Style::Scientific(precision)
        } else if magnitudes.iter().all(|value| value.fract() == 0.0) {
            Style::Whole
        } else {
            Style::Fixed(precision)
        }
    }

    fn write(self, value: f64) -> String {
        match self {
            _ if !value.is_finite() => value.to_string().to_lowercase(),
            Style::Whole => format!("{value:.0}."),
            Style::Fixed(precision) => format!("{value:.precision$}"),
            Style::Scientific(precision) => {
                let text = format!("{value:.precision$e}");
                let (digits, exponent) = text.split_once('e').expect("the format has an exponent");
                format!("{digits}e{:+03}", exponent.parse::<i32>().expect("an exponent is a number"))
            }
        }
    }
}

/// The elements in row-major order, at one width.
fn cells(tensor: &Tensor, precision: usize) -> Result<Vec<String>> {
    let cells: Vec<String> = match tensor.dtype().category() {
        Category::Bool => {
            tensor.to_vec::<u8>()?.iter().map(|&x| if x == 0 { "False" } else { "True" }.into()).collect()
        }
        Category::Integer if tensor.dtype() == DType::U64 => {
            tensor.to_vec::<u64>()?.iter().map(u64::to_string).collect()
        }
        Category::Integer => tensor.to_vec::<i64>()?.iter().map(i64::to_string).collect(),
        Category::Float | Category::Complex => {
            let values = tensor.to_vec::<c128>()?;
            let real = Style::suiting(values.iter().map(|z| z.re), precision);
            let imaginary = Style::suiting(values.iter().map(|z| z.im), precision);
            let write = |z: &c128| match (tensor.dtype().is_complex(), imaginary.write(z.im)) {
                (true, part) => format!("{}{}{part}j", real.write(z.re), if part.starts_with('-') { "" } else { "+" }),
                (false, _) => real.write(z.re),
            };
            values.iter().map(write).collect()
        }
    };
    let width = cells.iter().map(String::len).max().unwrap_or(0);
    Ok(cells.iter().map(|cell| format!("{cell:>width$}")).collect())
}

/// `cells` in brackets. Each dimension has its size as shown, and whether its middle is left out.
fn nested(cells: &[String], dims: &[(usize, bool)], indent: usize) -> String {
    let Some((&(size, is_elided), inner)) = dims.split_first() else { return cells[0].clone() };
    let mut parts: Vec<_> = cells.chunks(cells.len() / size).map(|part| nested(part, inner, indent + 1)).collect();
    if is_elided {
        parts.insert(EDGE as usize, if inner.is_empty() { " ..." } else { "..." }.to_owned());
    }
    if inner.is_empty() {
        let per_line = (LINE_WIDTH.saturating_sub(indent) / (cells[0].len() + 2)).max(1);
        parts = parts.chunks(per_line).map(|line| line.join(", ")).collect();
    }
    format!("[{}]", parts.join(&format!(",{}{}", "\n".repeat(inner.len().max(1)), " ".repeat(indent + 1))))
}

impl Tensor {
    fn elements_text(&self, precision: usize) -> Result<String> {
        let is_elided = |size: i64| self.numel() > LARGEST_WHOLE && size > 2 * EDGE;
        let shown_sizes = self.sizes().iter().map(|&size| if is_elided(size) { 2 * EDGE } else { size });
        match shown_sizes.clone().product() {
            0 => return Ok("[]".to_owned()),
            MOST_SHOWN.. => return Ok("[...]".to_owned()),
            _ => {}
        }
        // Two views make each elided dimension a pair of edges, and nothing is copied but what is shown.
        let mut shown = self.bare();
        let mut dim = 0;
        for &size in self.sizes().iter().filter(|&&size| size > 1) {
            shown = if dim == 0 { shown.squeeze()? } else { shown };
            shown = if is_elided(size) {
                ops::unfold(&shown, dim, EDGE, size - EDGE)?.movedim(-1, dim + 1)?
            } else {
                shown
            };
            dim += if is_elided(size) { 2 } else { 1 };
        }
        let dims: Vec<_> =
            shown_sizes.zip(self.sizes()).map(|(shown, &size)| (shown as usize, is_elided(size))).collect();
        Ok(nested(&cells(&shown, precision)?, &dims, OPENING.len()))
    }
}

/// The elements, aligned, with the middle of a large tensor left out, and then the dtype and the shape.
///
/// Floats have four decimals unless the format gives a precision.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quiet = |modes: &mut context::Modes| modes.in_traced_call = true;
        let elements = context::with_modes(quiet, || self.elements_text(f.precision().unwrap_or(4)));
        let elements = elements.unwrap_or_else(|error| format!("<{error}>"));
        write!(f, "{OPENING}{elements}, dtype={}, shape={:?}", self.dtype(), self.sizes())?;
        if self.device() != Device::Cpu {
            write!(f, ", device={}", self.device())?;
        }
        if self.has_names() {
            let names = self.names().into_iter().map(|name| name.map_or("None".to_owned(), |name| format!("{name:?}")));
            write!(f, ", names=[{}]", Vec::from_iter(names).join(", "))?;
        }
        f.write_str(if self.requires_grad() { ", requires_grad=true)" } else { ")" })
    }
}
