//! The kernels by themselves, at sizes ten times apart: `cargo bench -p tenon`. `make bench` compares with libtorch.

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use tenon::{Result, Tensor, ops};

type Kernel = fn(&Tensor) -> Result<Tensor>;

fn passes(criterion: &mut Criterion) {
    let kernels: [(&str, Kernel); 7] = [
        ("add", |x| x + x),
        ("exp", ops::exp),
        ("sum", ops::sum),
        ("softmax", |x| x.softmax(1)),
        ("transposed copy", |x| x.t()?.contiguous()),
        ("sort", |x| Ok(x.ravel()?.sort()?.0)),
        ("rfft", ops::fft_rfft),
    ];
    for (name, kernel) in kernels {
        let mut group = criterion.benchmark_group(name);
        for rows in [100, 1000, 10_000] {
            let x = ops::randn(&[rows, 1000]).unwrap();
            group.throughput(Throughput::Elements(x.numel() as u64));
            group.bench_with_input(BenchmarkId::from_parameter(x.numel()), &x, |bencher, x| {
                bencher.iter(|| kernel(x).unwrap())
            });
        }
    }
}

fn products(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("multiply-adds");
    for side in [64, 256, 1024] {
        let x = ops::randn(&[side, side]).unwrap();
        group.throughput(Throughput::Elements(side.pow(3) as u64));
        group.bench_function(BenchmarkId::new("mm", side), |bencher| bencher.iter(|| x.mm(&x).unwrap()));
    }
    for (channels, side) in [(64, 56), (256, 14)] {
        let x = ops::randn(&[1, channels, side + 2, side + 2]).unwrap();
        let weight = ops::randn(&[channels, channels, 3, 3]).unwrap();
        group.throughput(Throughput::Elements((weight.numel() * side * side) as u64));
        group.bench_function(BenchmarkId::new("conv2d", channels), |bencher| {
            bencher.iter(|| x.conv2d(&weight).unwrap())
        });
    }
}

criterion_group!(benches, passes, products);
criterion_main!(benches);
