//! A convolution as cuDNN sees it.

use std::ffi::c_int;

use tenon_core::{DType, Result};
use tenon_cpu::conv::{Convolution, Geometry, Sought};
use tenon_cpu::window::Track;
use tenon_nvidia::driver::Handle;

use super::api::{self, Api};
use crate::Operand;
use crate::job::Job;
use crate::libraries::{Owned, call, settings};

/// Its kernels read this many bytes at once, and this API has no way to say that they must not.
const ALIGNMENT: u64 = 16;

/// All that a plan depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Layer {
    pub sought: Sought,
    dtype: DType,
    /// The spatial axes that cuDNN is told of: the last two or all three.
    rank: usize,
    groups: c_int,
    image: Shape,
    weights: Shape,
    features: Shape,
    paddings: [c_int; 3],
    strides: [c_int; 3],
    dilations: [c_int; 3],
}

/// The two leading sizes, and the spatial ones.
type Shape = ([c_int; 2], [c_int; 3]);

impl Layer {
    pub fn of(&Convolution { geometry, sought }: &Convolution, job: &Job<'_>) -> Option<Layer> {
        let Geometry { sweep, batch, groups, channels, filters } = geometry;
        let ([first, second], []) = job.named();
        let [result] = job.outputs();
        let dtype = result.dtype();
        api::data_type(dtype)?;
        let suits = |operand: &Operand<'_>| {
            (1..=c_int::MAX as usize).contains(&operand.numel()) && operand.address().is_multiple_of(ALIGNMENT)
        };
        let takes_operands = [first, second, result].iter().all(suits);
        // Depthwise layers are left to our own kernels, which need no product.
        let is_depthwise = groups > 1 && channels == 1;
        if !takes_operands || is_depthwise || !sweep.tracks.iter().all(is_padded_evenly) {
            return None;
        }
        let each = |size: fn(&Track) -> usize| sweep.tracks.each_ref().map(|track| size(track) as c_int);
        let leading = |sizes: [usize; 2]| sizes.map(|size| size as c_int);
        Some(Layer {
            sought,
            dtype,
            rank: sweep.rank().max(2),
            groups: groups as c_int,
            image: (leading([batch, groups * channels]), each(|track| track.extent)),
            weights: (leading([groups * filters, channels]), each(|track| track.size)),
            features: (leading([batch, groups * filters]), each(|track| track.positions)),
            paddings: each(|track| track.before as usize),
            strides: each(|track| track.stride),
            dilations: each(|track| track.dilation),
        })
    }

    /// The descriptors of the two inputs and of the result, in the order of cuDNN's parameters.
    pub fn operands(&self, api: &Api) -> Result<[Owned; 3]> {
        let (image, features) = (self.tensor(api, self.image)?, self.tensor(api, self.features)?);
        let weights = self.filter(api)?;
        Ok(match self.sought {
            Sought::Features => [image, weights, features],
            Sought::Image => [weights, features, image],
            Sought::Weights => [image, features, weights],
        })
    }

    pub fn convolution(&self, api: &Api) -> Result<Owned> {
        let math_type = match self.dtype {
            DType::F16 | DType::BF16 => api::TENSOR_OP_MATH,
            DType::F32 if !settings::allows_tf32() => api::FMA_MATH,
            _ => api::DEFAULT_MATH,
        };
        let lists = [&self.paddings, &self.strides, &self.dilations];
        let [paddings, strides, dilations] = lists.map(|list| list[3 - self.rank..].as_ptr());
        let rank = self.rank as c_int;
        let mode = api::CROSS_CORRELATION;
        let sums = data_type(self.dtype.widened());
        // SAFETY: each list has `rank` numbers.
        unsafe {
            let create = |handle: &mut Handle| call!(api, cudnnCreateConvolutionDescriptor(handle));
            let owned = Owned::new(create, api.cudnnDestroyConvolutionDescriptor)?;
            call!(api, cudnnSetConvolutionNdDescriptor(owned.handle, rank, paddings, strides, dilations, mode, sums))?;
            call!(api, cudnnSetConvolutionGroupCount(owned.handle, self.groups))?;
            call!(api, cudnnSetConvolutionMathType(owned.handle, math_type))?;
            Ok(owned)
        }
    }

    fn tensor(&self, api: &Api, shape: Shape) -> Result<Owned> {
        let sizes = self.sizes(shape);
        let strides: Vec<c_int> = (1..=sizes.len()).map(|axis| sizes[axis..].iter().product()).collect();
        let data_type = data_type(self.dtype);
        let rank = sizes.len() as c_int;
        // SAFETY: both lists have `rank` numbers.
        unsafe {
            let create = |handle: &mut Handle| call!(api, cudnnCreateTensorDescriptor(handle));
            let owned = Owned::new(create, api.cudnnDestroyTensorDescriptor)?;
            call!(api, cudnnSetTensorNdDescriptor(owned.handle, data_type, rank, sizes.as_ptr(), strides.as_ptr()))?;
            Ok(owned)
        }
    }

    fn filter(&self, api: &Api) -> Result<Owned> {
        let sizes = self.sizes(self.weights);
        let data_type = data_type(self.dtype);
        let rank = sizes.len() as c_int;
        // SAFETY: there are `rank` sizes.
        unsafe {
            let create = |handle: &mut Handle| call!(api, cudnnCreateFilterDescriptor(handle));
            let owned = Owned::new(create, api.cudnnDestroyFilterDescriptor)?;
            call!(api, cudnnSetFilterNdDescriptor(owned.handle, data_type, api::TENSOR_NCHW, rank, sizes.as_ptr()))?;
            Ok(owned)
        }
    }

    fn sizes(&self, (leading, spatial): Shape) -> Vec<c_int> {
        [&leading, &spatial[3 - self.rank..]].concat()
    }
}

fn data_type(dtype: DType) -> c_int {
    api::data_type(dtype).expect("a layer's dtype has one")
}

/// Whether as much padding after the image as before it, which is all that cuDNN knows, gives the same positions.
fn is_padded_evenly(track: &Track) -> bool {
    let padded = track.extent + 2 * track.before as usize;
    let slack = padded.checked_sub((track.size - 1) * track.dilation + 1);
    let fits = padded.max(track.stride).max(track.dilation) <= c_int::MAX as usize;
    fits && slack.is_some_and(|slack| slack / track.stride + 1 == track.positions)
}
