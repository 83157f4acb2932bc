//! Matrix products by cuBLASLt.

mod api;
mod product;

use std::ffi::{c_int, c_void};

use api::{Api, Heuristic};
use product::{Product, Stored};
use tenon_core::{DType, Result, ensure};
use tenon_nvidia::driver::Handle;
use tenon_nvidia::search;

use super::recent::Recent;
use super::{Factor, Owned, Session, Sessions, attempt, call, data_type, outcome, settings, unloadable};
use crate::job::{Job, Outcome};

/// What NVIDIA recommends for an H100.
const MOST_WORKSPACE_BYTES: u64 = 32 << 20;
const MOST_PLANS: usize = 1024;

struct CublasLt {
    api: Api,
    handle: Handle,
    /// None for a product that the library has no algorithm for.
    plans: Recent<Product, Option<Plan>>,
}

impl Session for CublasLt {
    const NAME: &str = "cublaslt";

    fn open(major: c_int, _: Handle) -> Result<CublasLt> {
        let library = search::library(&[format!("libcublasLt.so.{major}")], &[]);
        let api = library.and_then(Api::load).map_err(unloadable::<Self>)?;
        let mut handle = Handle::default();
        // SAFETY: the pointer is to a handle.
        unsafe { call!(api, cublasLtCreate(&mut handle)) }?;
        Ok(CublasLt { api, handle, plans: Recent::new(MOST_PLANS) })
    }
}

/// The work of a `BatchedMatmul`.
pub(crate) fn multiply(job: &Job<'_>) -> Result<Outcome> {
    static SESSIONS: Sessions<CublasLt> = Sessions::new();
    SESSIONS.with(job, |CublasLt { api, handle, plans }| {
        let Some(product) = Product::of(job) else { return Ok(Outcome::Declined) };
        let ([_, _], [bias]) = job.named();
        let bias = bias.map(|bias| bias.address());
        job.gpu.on_stream(|stream| match plans.get_or_make(product, || Plan::new(api, *handle, &product, bias))? {
            Some(plan) => plan.launch(api, *handle, stream, job),
            None => Ok(Outcome::Declined),
        })
    })
}

struct Plan {
    operation: Owned,
    layouts: [Owned; 3],
    chosen: Heuristic,
}

impl Plan {
    fn new(api: &Api, handle: Handle, product: &Product, bias: Option<u64>) -> Result<Option<Plan>> {
        let operation = operation(api, product, bias)?;
        let preference = preference(api, product)?;
        let [a, b, d] = product.matrices.map(|stored| layout(api, product, stored));
        let layouts = [a?, b?, d?];
        let [a, b, d] = layouts.each_ref().map(|layout| layout.handle);
        let mut chosen = Heuristic::default();
        let mut found = 0;
        // SAFETY: the descriptors are alive, and there is room for one result.
        let is_supported = unsafe {
            let operation = operation.handle;
            let wishes = preference.handle;
            let chosen = &mut chosen;
            attempt!(api, cublasLtMatmulAlgoGetHeuristic(handle, operation, a, b, d, d, wishes, 1, chosen, &mut found))
        }?;
        Ok((is_supported && found == 1 && chosen.status == 0).then_some(Plan { operation, layouts, chosen }))
    }

    fn launch(&self, api: &Api, handle: Handle, stream: Handle, job: &Job<'_>) -> Result<Outcome> {
        let ([left, right], [bias]) = job.named();
        if let Some(bias) = bias {
            set(api.cublasLtMatmulDescSetAttribute, &self.operation, api::DESC_BIAS_POINTER, bias.address())?;
        }
        let [a, b, d] = [right, left, job.outputs[0]].map(|operand| operand.address());
        let [of_a, of_b, of_d] = self.layouts.each_ref().map(|layout| layout.handle);
        let Heuristic { ref algorithm, workspace_bytes, .. } = self.chosen;
        // Every allocation has the 256-byte alignment that workspace needs.
        let workspace = job.temporary(DType::U8, &[workspace_bytes as i64])?;
        // SAFETY: the operands have the plan's layouts and alignments. With a factor of zero, C is not read.
        unsafe {
            attempt!(
                api,
                cublasLtMatmul(
                    handle,
                    self.operation.handle,
                    &Factor::one(job.outputs[0].dtype()),
                    a,
                    of_a,
                    b,
                    of_b,
                    &Factor::ZERO,
                    d,
                    of_d,
                    d,
                    of_d,
                    algorithm,
                    workspace.operand().address(),
                    workspace_bytes,
                    stream,
                )
            )
        }
        .map(outcome)
    }
}

fn operation(api: &Api, product: &Product, bias: Option<u64>) -> Result<Owned> {
    let compute_type = match product.dtype.to_real() {
        DType::F64 => api::COMPUTE_64F,
        DType::F32 if settings::allows_tf32() => api::COMPUTE_32F_FAST_TF32,
        _ => api::COMPUTE_32F,
    };
    let scale_type = data_type(product.dtype.widened()).expect("the product's dtype has one");
    // SAFETY: the pointer is to a handle.
    let create =
        |handle: &mut Handle| unsafe { call!(api, cublasLtMatmulDescCreate(handle, compute_type, scale_type)) };
    let operation = Owned::new(create, api.cublasLtMatmulDescDestroy)?;
    let setter = api.cublasLtMatmulDescSetAttribute;
    set(setter, &operation, api::DESC_TRANSA, i32::from(product.matrices[0].is_transposed))?;
    set(setter, &operation, api::DESC_TRANSB, i32::from(product.matrices[1].is_transposed))?;
    if let Some(bias) = bias {
        set(setter, &operation, api::DESC_EPILOGUE, api::EPILOGUE_BIAS)?;
        // The choice of an algorithm goes by its alignment.
        set(setter, &operation, api::DESC_BIAS_POINTER, bias)?;
    }
    Ok(operation)
}

fn layout(api: &Api, product: &Product, Stored { rows, columns, leading, batch_stride, .. }: Stored) -> Result<Owned> {
    let data_type = data_type(product.dtype).expect("the product's dtype has one");
    // SAFETY: the pointer is to a handle.
    let create = |handle: &mut Handle| unsafe {
        call!(api, cublasLtMatrixLayoutCreate(handle, data_type, rows as u64, columns as u64, leading))
    };
    let layout = Owned::new(create, api.cublasLtMatrixLayoutDestroy)?;
    let setter = api.cublasLtMatrixLayoutSetAttribute;
    set(setter, &layout, api::LAYOUT_BATCH_COUNT, product.batch)?;
    set(setter, &layout, api::LAYOUT_STRIDED_BATCH_OFFSET, batch_stride)?;
    Ok(layout)
}

fn preference(api: &Api, product: &Product) -> Result<Owned> {
    // SAFETY: the pointer is to a handle.
    let create = |handle: &mut Handle| unsafe { call!(api, cublasLtMatmulPreferenceCreate(handle)) };
    let preference = Owned::new(create, api.cublasLtMatmulPreferenceDestroy)?;
    let setter = api.cublasLtMatmulPreferenceSetAttribute;
    set(setter, &preference, api::PREF_MAX_WORKSPACE_BYTES, MOST_WORKSPACE_BYTES)?;
    // The other schemes would round the slices of a sum of halves.
    set(setter, &preference, api::PREF_REDUCTION_SCHEME_MASK, api::REDUCTION_SCHEME_COMPUTE_TYPE)?;
    let [a, b, d] = product.matrices.map(|stored| stored.alignment);
    for (attribute, alignment) in api::PREF_MIN_ALIGNMENT_BYTES.into_iter().zip([a, b, d, d]) {
        set(setter, &preference, attribute, alignment)?;
    }
    Ok(preference)
}

fn set<T>(
    setter: unsafe extern "C" fn(Handle, c_int, *const c_void, usize) -> c_int,
    descriptor: &Owned,
    attribute: c_int,
    value: T,
) -> Result<()> {
    // SAFETY: the setter is the descriptor's, and it refuses a value of the wrong size.
    let status = unsafe { setter(descriptor.handle, attribute, (&raw const value).cast(), size_of::<T>()) };
    ensure!(status == 0, Device, "cuBLASLt refused attribute {attribute} with status {status}");
    Ok(())
}
