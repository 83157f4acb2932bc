//! Every kernel against the definition, with padding that differs from side to side.

use std::ops::Range;

use super::*;
use crate::window::Window;

/// A small seeded generator.
struct Draws(u64);

impl Draws {
    fn within(&mut self, range: Range<i64>) -> i64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        range.start + (self.0 >> 33) as i64 % (range.end - range.start)
    }

    fn list(&mut self, len: usize, range: Range<i64>) -> Vec<i64> {
        (0..len).map(|_| self.within(range.clone())).collect()
    }

    fn values(&mut self, len: usize) -> Vec<f32> {
        (0..len).map(|_| self.within(-(1 << 23)..1 << 23) as f32 / (1 << 23) as f32).collect()
    }
}

/// Visits the indices in the image, the weights and the features of each product.
fn for_each_product(geometry: &Geometry, mut visit: impl FnMut([usize; 3])) {
    let Geometry { sweep, batch, groups, channels, filters } = *geometry;
    let plane = sweep.image_len();
    let taps = sweep.tap_count();
    let positions = sweep.position_count();
    for (position, tap) in (0..positions * taps).map(|index| (index / taps, index % taps)) {
        let mut rest = [position, tap];
        let mut pixel = Some(0);
        let mut scale = 1;
        for track in sweep.tracks.iter().rev() {
            let source = track.source(rest[0] % track.positions, rest[1] % track.size);
            pixel = pixel.zip(source).map(|(pixel, source)| pixel + source * scale);
            (rest, scale) = ([rest[0] / track.positions, rest[1] / track.size], scale * track.extent);
        }
        let Some(pixel) = pixel else { continue };
        for output in 0..batch * groups * filters {
            for channel in 0..channels {
                let weight = (output % (groups * filters) * channels + channel) * taps + tap;
                visit([(output / filters * channels + channel) * plane + pixel, weight, output * positions + position]);
            }
        }
    }
}

/// Checks all three unknowns, to within `bound` of the largest result. Says how many a specialized kernel found.
fn check(geometry: Geometry, draws: &mut Draws, bound: f64) -> usize {
    let Geometry { sweep, batch, groups, channels, filters } = geometry;
    let lens = [
        batch * channels * sweep.image_len(),
        filters * geometry.filter_len(),
        batch * filters * sweep.position_count(),
    ];
    let known = lens.map(|len| draws.values(groups * len));
    let mut exact = lens.map(|len| vec![0.0; groups * len]);
    let values = known.each_ref().map(Vec::as_slice);
    let sums = exact.each_mut().map(Vec::as_mut_slice);
    for_each_product(&geometry, |at| {
        let pixel = values[0][at[0]] as f64;
        let weight = values[1][at[1]] as f64;
        let feature = values[2][at[2]] as f64;
        sums[0][at[0]] += weight * feature;
        sums[1][at[1]] += pixel * feature;
        sums[2][at[2]] += pixel * weight;
    });
    let mut specialized = 0;
    for (exact, (sought, first, second)) in
        exact.iter().zip([(Sought::Image, 2, 1), (Sought::Weights, 0, 2), (Sought::Features, 0, 1)])
    {
        let kernel = Convolution { geometry, sought };
        let first = &known[first];
        let second = &known[second];
        let largest = exact.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
        let agrees = |found: &[f32]| found.iter().zip(exact).all(|(&a, b)| (f64::from(a) - b).abs() <= bound * largest);
        let mut found = vec![f32::NAN; exact.len()];
        if kernel.specialized(first, second, None, &mut found).unwrap() {
            assert!(agrees(&found), "specialized {sought:?} of {geometry:?}");
            specialized += 1;
        }
        found.fill(f32::NAN);
        kernel.lowered(first, second, None, &mut found).unwrap();
        assert!(agrees(&found), "lowered {sought:?} of {geometry:?}");
        if interleaved::suits(&geometry) {
            found.fill(f32::NAN);
            interleaved::convolve(&kernel, first, second, None, &mut found).unwrap();
            assert!(agrees(&found), "interleaved {sought:?} of {geometry:?}");
        }
    }
    specialized
}

#[test]
fn any_window_matches_the_definition() {
    let mut draws = Draws(1);
    let mut specialized = 0;
    for round in 0..240 {
        let rank = round % 3 + 1;
        let [size, stride, dilation, before, after] =
            [1..4, 1..4, 1..3, 0..4, 0..4].map(|range| draws.list(rank, range));
        let window = Window::new(&size, &stride, &dilation, &before, &after).unwrap();
        let Ok(sweep) = window.over(&draws.list(rank, 1..[70, 20, 6][rank - 1])) else { continue };
        let [batch, groups, channels, filters] = [3, 3, 4, 7].map(|end| draws.within(1..end) as usize);
        specialized += check(Geometry { sweep, batch, groups, channels, filters }, &mut draws, 2e-6);
    }
    assert!(specialized > 200);
}

#[test]
fn many_filters_match_the_definition() {
    let mut draws = Draws(4);
    let mut indirect = 0;
    for round in 0..12 {
        let rank = round % 3 + 1;
        let [size, stride, dilation, before, after] =
            [2..4, 1..3, 1..3, 0..3, 0..3].map(|range| draws.list(rank, range));
        let window = Window::new(&size, &stride, &dilation, &before, &after).unwrap();
        let sweep = window.over(&draws.list(rank, [200..500, 12..22, 6..9][rank - 1].clone())).unwrap();
        let channels = draws.within(100..450) as usize / sweep.tap_count();
        let batch = draws.within(1..3) as usize;
        let groups = round % 2 + 1;
        let geometry = Geometry { sweep, batch, groups, channels, filters: [32, 61, 70, 32][round % 4] };
        if indirect::suits(&geometry) && !winograd::suits(&geometry) {
            indirect += check(geometry, &mut draws, 4e-6);
        }
    }
    assert!(indirect >= 12);
}

#[test]
fn long_filters_of_stride_one_match_the_definition() {
    // The second has more padding than its window spans, which the adjoint crops.
    for (size, before, image, groups) in [(&[5, 4][..], &[2, 1][..], &[8, 7][..], 2), (&[3], &[4], &[400], 1)] {
        let sweep = Window::new(size, &[1], &[1], before, &[2]).unwrap().over(image).unwrap();
        let geometry = Geometry { sweep, batch: 2, groups, channels: 32, filters: 32 };
        assert_eq!(check(geometry, &mut Draws(5), 4e-6), 3);
    }
}

#[test]
fn batches_of_small_images_match_the_definition() {
    for (size, stride, image) in [(&[3, 3][..], 2, &[4, 5][..]), (&[1, 1], 1, &[3, 2]), (&[4], 3, &[17])] {
        let sweep = Window::new(size, &[stride], &[1], &[size[0] / 2], &[0]).unwrap().over(image).unwrap();
        let geometry = Geometry { sweep, batch: 37, groups: 2, channels: 9, filters: 13 };
        assert!(interleaved::suits(&geometry));
        check(geometry, &mut Draws(6), 2e-6);
    }
}

#[test]
fn planes_of_several_blocks_match_the_definition() {
    for (size, stride, image) in [(&[5][..], 1, &[4100][..]), (&[3, 3], 1, &[71, 70]), (&[3, 2], 2, &[99, 120])] {
        let sweep = Window::new(size, &[stride], &[1], &[1], &[2]).unwrap().over(image).unwrap();
        assert!(
            depthwise::blocking(&Geometry { sweep, batch: 1, groups: 1, channels: 1, filters: 1 }).unwrap().count() > 1
        );
        assert_eq!(check(Geometry { sweep, batch: 2, groups: 2, channels: 1, filters: 1 }, &mut Draws(2), 5e-6), 3);
    }
}

#[test]
fn winograd_is_within_its_bound() {
    let cases = [([7, 7], [1, 1], 11, 1, 72, 16), ([5, 9], [0, 3], 12, 2, 19, 27), ([9, 62], [2, 0], 3, 1, 8, 12)];
    for (image, before, batch, groups, channels, filters) in cases {
        let sweep = Window::new(&[3, 3], &[1], &[1], &before, &[1]).unwrap().over(&image).unwrap();
        assert_eq!(check(Geometry { sweep, batch, groups, channels, filters }, &mut Draws(3), 1e-5), 3);
    }
}

#[test]
fn winograd_keeps_rectified_images_with_blank_regions_and_outliers() {
    let sweep = Window::new(&[3, 3], &[1], &[1], &[1], &[1]).unwrap().over(&[24, 24]).unwrap();
    let geometry = Geometry { sweep, batch: 1, groups: 1, channels: 16, filters: 16 };
    let mut draws = Draws(7);
    let weights = draws.values(16 * 16 * 9);
    let mut image = draws.values(16 * 24 * 24);
    for (index, value) in image.iter_mut().enumerate() {
        *value = if index % 24 < 7 { 0.0 } else { value.max(0.0) };
    }
    image[12 * 24 + 14] = 1e6;
    for sought in [Sought::Features, Sought::Image] {
        let mut found = vec![f32::NAN; image.len()];
        assert!(Convolution { geometry, sought }.specialized(&image, &weights, None, &mut found).unwrap());
        assert!(found.chunks(24).all(|row| row[..6] == [0.0; 6]));
    }
}
