use tenon_core::{Encoding, f16};

use super::{Draws, levels};
use crate::encoding::EncodedRows;
use crate::product::{Across, Method, Results, multiply, rounded};
use crate::vector::Level;
use tenon_cpu::matmul::Factor;

fn of_blocks() -> impl Iterator<Item = Encoding> {
    Encoding::ALL.iter().copied().filter(|encoding| encoding.block_len() > 1)
}

/// Any bytes, but for scales that are moderate.
fn random_blocks(encoding: Encoding, len: usize, draws: &mut Draws) -> Vec<u8> {
    let mut bytes = Vec::from_iter((0..encoding.bytes_of(len)).map(|_| draws.within(0..256) as u8));
    for block in bytes.chunks_exact_mut(encoding.block_bytes()) {
        let scales = draws.reals(2).into_iter();
        let (position, header): (usize, Vec<u8>) = match encoding {
            Encoding::NBits4 | Encoding::NBits8 => (0, scales.flat_map(f32::to_le_bytes).collect()),
            Encoding::Q2K | Encoding::Q3K | Encoding::Q6K => {
                (block.len() - 4, scales.flat_map(|scale| f16::from_f32(scale).to_le_bytes()).collect())
            }
            _ => (0, scales.flat_map(|scale| f16::from_f32(scale).to_le_bytes()).collect()),
        };
        block[position..][..header.len()].copy_from_slice(&header);
    }
    bytes
}

fn decoded(level: Level, rows: EncodedRows<'_>) -> Vec<f32> {
    let mut floats = vec![f32::NAN; rows.count * rows.len];
    rows.decode(level, 0..rows.count, 0..rows.len, &mut floats, rows.len);
    floats
}

/// The tests in Python compare the fastest level with the `gguf` package.
#[test]
fn every_level_decodes_to_the_same_bits() {
    for encoding in of_blocks() {
        let bytes = random_blocks(encoding, 7 * 512, &mut Draws(2));
        let bits = |level| {
            Vec::from_iter(decoded(level, EncodedRows::new(encoding, &bytes, 512)).into_iter().map(f32::to_bits))
        };
        let expected = bits(Level::Portable);
        levels().into_iter().for_each(|level| assert!(bits(level) == expected, "{encoding} at {level:?}"));
    }
}

/// Within the rounding of f32, beside the sum of the terms' magnitudes.
fn is_product(found: &[f32], a: &[f32], weight: impl Fn(usize, usize) -> f32, [m, k, n]: [usize; 3]) -> bool {
    (0..m * n).all(|index| {
        let terms = (0..k).map(|step| f64::from(a[index / n * k + step]) * f64::from(weight(index % n, step)));
        (f64::from(found[index]) - terms.clone().sum::<f64>()).abs() <= 2e-6 * terms.map(f64::abs).sum::<f64>()
    })
}

#[test]
fn rounded_products_lose_nothing_of_lines_that_are_bytes_already() {
    let mut draws = Draws(3);
    for (encoding, shape @ [m, k, n]) in of_blocks()
        .flat_map(|encoding| [[1, 256, 19], [3, 512, 2], [4, 1280, 5], [37, 256, 50]].map(|shape| (encoding, shape)))
    {
        let bytes = random_blocks(encoding, n * k, &mut draws);
        let weights = EncodedRows::new(encoding, &bytes, k);
        let byte = |index: usize| if index.is_multiple_of(32) { 127.0 } else { draws.within(0..255) as f32 - 127.0 };
        let lines =
            Vec::from_iter((0..m * k).map(byte).enumerate().map(|(index, byte)| byte / (1 << (index / 32 % 3)) as f32));
        let floats = decoded(Level::Portable, weights);
        for level in levels() {
            let mut found = vec![f32::NAN; m * n];
            rounded::multiply(level, &lines, weights, Results::new(&mut found, [m, n], n)).unwrap();
            assert!(
                is_product(&found, &lines, |row, step| floats[row * k + step], shape),
                "{encoding} {shape:?} at {level:?}"
            );
        }
    }
}

#[test]
fn exact_products_take_blocks_along_either_side() {
    let mut draws = Draws(4);
    for (encoding, m) in [(Encoding::Q5_1, 2), (Encoding::Q6K, 1), (Encoding::Q4K, 9), (Encoding::Q8_0, 20)] {
        let (rows, len) = (21, 512);
        let bytes = random_blocks(encoding, rows * len, &mut draws);
        let weights = EncodedRows::new(encoding, &bytes, len);
        let a = draws.reals(m * len);
        let floats = decoded(Level::Portable, weights);
        for method in levels().into_iter().map(|level| Method { level, pairing: None }) {
            let mut found = vec![f32::NAN; m * len];
            multiply(method, &Factor::new(&a, m, len, len), &weights, Results::new(&mut found, [m, rows], rows))
                .unwrap();
            assert!(
                is_product(&found, &a, |row, step| floats[row * len + step], [m, len, rows]),
                "{encoding} {method:?}"
            );
            multiply(
                method,
                &Factor::new(&a, m, rows, rows),
                &Across(weights),
                Results::new(&mut found, [m, len], len),
            )
            .unwrap();
            assert!(
                is_product(&found, &a, |column, step| floats[step * len + column], [m, rows, len]),
                "{encoding} {method:?}"
            );
        }
    }
}
