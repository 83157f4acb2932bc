//! Random programs of pointwise operators, folds, views and writes.

use tenon_engine::{DType, Device, Result, Tensor, ops};

/// SplitMix64.
#[derive(Clone)]
pub struct Dice(pub u64);

/// `TENON_TEST_CUDA` asks for a GPU.
fn device() -> Device {
    if std::env::var_os("TENON_TEST_CUDA").is_some() { Device::Cuda(0) } else { Device::Cpu }
}

impl Dice {
    pub fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % count as u64) as usize
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// Small whole numbers. Their sums are exact in any order, so that results can be compared exactly.
    pub fn tensor(&mut self, sizes: &[i64], dtype: DType) -> Tensor {
        let values: Vec<f32> = (0..sizes.iter().product()).map(|_| self.below(9) as f32 - 4.0).collect();
        Tensor::from_slice(&values, sizes).unwrap().to_dtype(dtype).unwrap().to_device(device()).unwrap()
    }

    /// Around the lengths at which a chain changes its ways.
    pub fn shape(&mut self) -> Vec<i64> {
        let shapes: [&[i64]; _] = [
            &[1],
            &[7],
            &[2500],
            &[5, 3],
            &[6, 6],
            &[70, 17],
            &[40, 40],
            &[3, 130],
            &[67, 260],
            &[2, 1700],
            &[2, 3, 4],
            &[3, 20, 32],
            &[300, 2, 3],
            &[2, 3, 5, 16],
            &[2, 17000],
            &[4, 0],
        ];
        self.pick(&shapes).to_vec()
    }
}

/// Runs the program that `seed` stands for. Its choices depend on shapes and dtypes, and never on values.
pub fn run(seed: u64, writes: bool, tensors: &[Tensor]) -> Result<Vec<Tensor>> {
    let mut dice = Dice(seed);
    let mut pool = tensors.to_vec();
    for _ in 0..4 + dice.below(28) {
        let recent = |dice: &mut Dice| pool[pool.len() - 1 - dice.below(pool.len().min(3))].clone();
        let x = recent(&mut dice);
        let y = dice.pick(&pool);
        // Operands that do not fit are refused, in every mode alike.
        let outcome = match dice.below(10) {
            0..=3 => pointwise(&mut dice, &x, &y),
            4 => fold(&mut dice, &x),
            5 | 6 => view(&mut dice, &y),
            7 => other(&mut dice, &x, &y),
            _ if writes => write(&mut dice, &y, &x),
            _ => pointwise(&mut dice, &y, &x),
        };
        pool.extend(outcome.ok().filter(|result| result.numel() < 100_000));
    }
    Ok(vec![pool[pool.len() - 1].clone(), dice.pick(&pool), dice.pick(&pool)])
}

/// Every value stays small and whole.
fn tamed(x: Result<Tensor>) -> Result<Tensor> {
    x?.clamp_with(Some((-8).into()), Some(8.into()))
}

fn pointwise(dice: &mut Dice, x: &Tensor, y: &Tensor) -> Result<Tensor> {
    let size: i64 = x.sizes().iter().rev().zip(y.sizes().iter().rev()).map(|(a, b)| *a.max(b)).product();
    let y = if size * x.numel().max(y.numel()) > 1 << 32 { x } else { y };
    match dice.below(12) {
        0 | 1 => tamed(x + y),
        2 => tamed(x - y),
        3 => tamed(x * y),
        4 => tamed(x * x),
        5 => tamed(3 - x),
        6 => x.relu(),
        7 => x.abs()?.neg(),
        8 => x.maximum(y),
        9 => x.gt(y)?.choose(x, y),
        10 => tamed((x * 4)?.div_scalar(2)?.floor()),
        _ => x.to_dtype(dice.pick(&[DType::F32, DType::F32, DType::F64, DType::I32, DType::I64])),
    }
}

fn fold(dice: &mut Dice, x: &Tensor) -> Result<Tensor> {
    let dims: &[i64] = dice.pick(&[&[-1][..], &[-1], &[0], &[-2], &[0, -1], &[-2, -1], &[]]);
    let keepdim = dice.below(3) > 0;
    if dice.below(3) == 0 { x.amax_with(dims, keepdim) } else { tamed(x.sum_dims_with(Some(dims), keepdim, None)) }
}

fn view(dice: &mut Dice, x: &Tensor) -> Result<Tensor> {
    let dim = dice.pick(&[0, -1, -2]);
    match dice.below(9) {
        0 => x.transpose(dim, -1),
        1 => x.slice_with(dim, Some(1), None, 1),
        2 => x.slice_with(dim, None, Some(-1), 1),
        3 => x.slice_with(dim, None, None, dice.pick(&[2, -1])),
        4 => x.select(dim, 0),
        5 => x.narrow(dim, 0, 1),
        6 => x.flatten(),
        7 => x.unflatten(dim, &[2, -1]),
        _ => x.narrow(dim, 0, 1)?.expand(x.sizes()),
    }
}

fn other(dice: &mut Dice, x: &Tensor, y: &Tensor) -> Result<Tensor> {
    match dice.below(7) {
        0 => ops::cat_with(&[x.clone(), y.clone()], dice.pick(&[0, -1])),
        1 => ops::cat_with(&[x.neg()?, y.abs()?], -1),
        2 if x.size(-2)? <= 300 => tamed(x.matmul(&y.mt()?)),
        3 => tamed(x.cumsum(-1)),
        4 if x.numel() > 0 => x.index_select(0, &ops::zeros_with(&[2], x.options().with_dtype(DType::I64))?),
        5 => x.ones_like(),
        _ => x.copied(),
    }
}

fn write(dice: &mut Dice, target: &Tensor, value: &Tensor) -> Result<Tensor> {
    match dice.below(7) {
        0 | 1 => target.copy_(value),
        2 => target.add_(value).and_then(|()| target.clamp_with_(Some((-8).into()), Some(8.into()))),
        3 => target.relu_(),
        4 => target.neg_(),
        5 if target.numel() > 0 => {
            target.index_fill_scalar_(0, &Tensor::from_slice(&[0i64], &[1])?.to_device(device())?, 1)
        }
        _ => target.fill_(2),
    }?;
    Ok(target.clone())
}
