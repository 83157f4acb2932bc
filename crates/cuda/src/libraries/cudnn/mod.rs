//! Convolution and its two adjoints by cuDNN.

mod api;
mod layer;

use std::ffi::c_int;

use api::Api;
use layer::Layer;
use tenon_core::{DType, Result};
use tenon_cpu::conv::{Convolution, Sought};
use tenon_nvidia::driver::Handle;

use super::recent::Recent;
use super::{Factor, Owned, Session, Sessions, call, outcome, unloadable};
use crate::job::{Job, Outcome};

const MOST_WORKSPACE_BYTES: usize = 1 << 30;
const MOST_PLANS: usize = 1024;

struct Cudnn {
    api: Api,
    handle: Handle,
    /// None for a layer that the library has no algorithm for.
    plans: Recent<Layer, Option<Plan>>,
}

impl Session for Cudnn {
    const NAME: &str = "cudnn";

    fn open(_: c_int, stream: Handle) -> Result<Cudnn> {
        let api = Api::find().map_err(unloadable::<Self>)?;
        let mut handle = Handle::default();
        // SAFETY: the pointer is to a handle, and the stream lasts as long as the process.
        unsafe {
            call!(api, cudnnCreate(&mut handle))?;
            call!(api, cudnnSetStream(handle, stream))?;
        }
        Ok(Cudnn { api, handle, plans: Recent::new(MOST_PLANS) })
    }
}

/// If there is a bias, `write_bias` sets the result to it, and the sums are added to that.
pub(crate) fn convolve(
    convolution: &Convolution,
    job: &Job<'_>,
    write_bias: impl FnOnce() -> Result<()>,
) -> Result<Outcome> {
    static SESSIONS: Sessions<Cudnn> = Sessions::new();
    SESSIONS.with(job, |Cudnn { api, handle, plans }| {
        let Some(layer) = Layer::of(convolution, job) else { return Ok(Outcome::Declined) };
        let _current = job.gpu.make_current()?;
        let Some(plan) = plans.get_or_make(layer, || Plan::new(api, *handle, &layer))? else {
            return Ok(Outcome::Declined);
        };
        let ([_, _], [bias]) = job.named();
        if bias.is_some() {
            write_bias()?;
        }
        job.gpu.on_stream(|_| plan.launch(api, *handle, layer.sought, job))
    })
}

struct Plan {
    operands: [Owned; 3],
    convolution: Owned,
    algorithm: c_int,
    workspace_bytes: usize,
}

impl Plan {
    /// Of the other algorithms some add in no fixed order, and the rest spread rounding and NaN over their tiles.
    fn new(api: &Api, handle: Handle, layer: &Layer) -> Result<Option<Plan>> {
        let (measure, algorithms): (_, &[c_int]) = match layer.sought {
            Sought::Features => (
                api.cudnnGetConvolutionForwardWorkspaceSize,
                &[api::FWD_ALGO_IMPLICIT_PRECOMP_GEMM, api::FWD_ALGO_IMPLICIT_GEMM],
            ),
            Sought::Image => (api.cudnnGetConvolutionBackwardDataWorkspaceSize, &[api::BWD_DATA_ALGO_1]),
            Sought::Weights => (api.cudnnGetConvolutionBackwardFilterWorkspaceSize, &[api::BWD_FILTER_ALGO_1]),
        };
        let operands = layer.operands(api)?;
        let convolution = layer.convolution(api)?;
        let [first, second, result] = operands.each_ref().map(|operand| operand.handle);
        for &algorithm in algorithms {
            let mut bytes = 0;
            // SAFETY: the descriptors are of the kinds that this function takes.
            let status = unsafe { measure(handle, first, second, convolution.handle, result, algorithm, &mut bytes) };
            if api.check("measuring cuDNN's workspace", status)? && bytes <= MOST_WORKSPACE_BYTES {
                return Ok(Some(Plan { operands, convolution, algorithm, workspace_bytes: bytes }));
            }
        }
        Ok(None)
    }

    fn launch(&self, api: &Api, handle: Handle, sought: Sought, job: &Job<'_>) -> Result<Outcome> {
        let ([given, other], [bias]) = job.named();
        let (convolve, [first, second]) = match sought {
            Sought::Features => (api.cudnnConvolutionForward, [given, other]),
            Sought::Image => (api.cudnnConvolutionBackwardData, [other, given]),
            Sought::Weights => (api.cudnnConvolutionBackwardFilter, [given, other]),
        };
        let [result] = job.outputs();
        let [of_first, of_second, of_result] = &self.operands;
        let kept = if bias.is_some() { Factor::one(result.dtype()) } else { Factor::ZERO };
        let workspace = job.temporary(DType::U8, &[self.workspace_bytes as i64])?;
        // SAFETY: the operands are those that the plan describes.
        let status = unsafe {
            convolve(
                handle,
                &Factor::one(result.dtype()),
                of_first.handle,
                first.address(),
                of_second.handle,
                second.address(),
                self.convolution.handle,
                self.algorithm,
                workspace.operand().address(),
                self.workspace_bytes,
                &kept,
                of_result.handle,
                result.address(),
            )
        };
        api.check("cuDNN's convolution", status).map(outcome)
    }
}
