//! Writing to tensors that already exist.

use std::ops::Range;

use tenon_core::{Kernel, Layout, Result, ensure};
use tenon_cpu::strided;

use super::launch::{Target, launch};
use super::operand::Tensors;
use super::packed;
use crate::autograd;
use crate::plan::divert::{self, Outermost};
use crate::plan::notice;
use crate::{Tensor, context};

pub(crate) fn check_writable(target: &Tensor) -> Result<()> {
    ensure!(target.storage().is_writable(), Argument, "the destination {target:?} is read-only");
    ensure!(
        !target.layout().overlaps_itself()?,
        Argument,
        "the destination {target:?} with strides {:?} overlaps itself: write to a clone",
        target.strides()
    );
    Ok(())
}

/// Overwrites `target` with `value`, broadcast and converted, and records that under the operator's `name`.
pub(crate) fn write(name: &'static str, target: &Tensor, value: &Tensor) -> Result<()> {
    check_writable(target)?;
    if value.sizes() != target.sizes() {
        value.layout().broadcast_to(target.sizes())?;
    }
    let records = (target.requires_grad() || value.requires_grad()) && context::is_grad_enabled();
    let record = (records && target.dtype().is_inexact()).then(|| autograd::Write::new(name, target, value));
    let record = record.transpose()?;
    let apart = if overlap(value, target) { Some(packed(value, value.dtype())?) } else { None };
    launch(&strided::Copy, &[Some(apart.as_ref().unwrap_or(value))], Target::Existing(target))?;
    if let Some(record) = record {
        notice::alters(target, "records a write for the gradient of");
        record.commit();
    }
    Ok(())
}

/// Runs a kernel that reads `input` and updates both `target` and its `state`, as an optimizer's step does.
///
/// The kernel sees all of them contiguous and in the state's dtype. Nothing but the caller may reach the state.
pub fn update_with_state(kernel: &dyn Kernel, target: &Tensor, state: &[Tensor], input: &Tensor) -> Result<()> {
    check_writable(target)?;
    let _name = divert::is_watching().then(|| Outermost::begin("optimizer_step", false, &[]));
    let dtype = target.dtype().widened();
    let is_ready = |tensor: &Tensor| tensor.is_contiguous() && tensor.dtype() == dtype;
    assert!(state.iter().all(is_ready) && state.iter().chain([input]).all(|other| other.sizes() == target.sizes()));
    let input = if is_ready(input) && !overlap(input, target) { input } else { &packed(input, dtype)? };
    let working = if is_ready(target) { target.clone() } else { packed(target, dtype)? };
    let outputs: Tensors = std::iter::once(&working).chain(state).cloned().collect();
    let is_apart = |(index, output)| outputs[..index].iter().chain([input]).all(|other| !overlap(output, other));
    assert!(outputs.iter().enumerate().all(is_apart), "a kernel's output is also another of its tensors");
    launch(kernel, &[Some(input)], Target::Updated(&outputs))?;
    if is_ready(target) { Ok(()) } else { launch(&strided::Copy, &[Some(&working)], Target::Existing(target)) }
}

/// Whether two tensors may have a byte in common.
pub(super) fn overlap(a: &Tensor, b: &Tensor) -> bool {
    // The host may have lent us the same memory twice.
    let both_known_to_host = a.storage().host_has_address() && b.storage().host_has_address();
    if !a.storage().is_same(b.storage()) && !both_known_to_host {
        return false;
    }
    let (a, b) = (addresses(a), addresses(b));
    a.start < b.end && b.start < a.end
}

fn addresses(tensor: &Tensor) -> Range<usize> {
    let extent = tensor.layout().extent().expect("checked when the tensor was made");
    // Other storage may have no address yet, and is compared only with itself.
    let start = if tensor.storage().host_has_address() { tensor.storage().data().addr() } else { 0 };
    let address = |position: i64| start + position as usize * tensor.dtype().size();
    address(extent.start)..address(extent.end)
}

/// Whether each index reaches the same element in both.
pub(super) fn coincide(a: &Tensor, b: &Tensor) -> bool {
    let is_at_one_place = match a.storage().is_same(b.storage()) {
        true => a.storage_offset() == b.storage_offset(),
        false => a.storage().host_has_address() && a.data() == b.data(),
    };
    is_at_one_place && a.dtype() == b.dtype() && a.sizes() == b.sizes() && a.strides() == b.strides()
}

/// A tensor of the shape `sizes` that begins with the bytes at `tensor`'s first element. It shares that storage
/// if there is room, since storage never moves or grows. Without a `layout` an equal shape changes nothing.
pub(crate) fn resized(tensor: &Tensor, sizes: &[i64], layout: Option<Layout>) -> Result<Tensor> {
    if tensor.sizes() == sizes && layout.is_none() {
        return Ok(tensor.clone());
    }
    notice::rebinds(tensor);
    notice::depends_on_place(tensor);
    let layout = layout.map_or_else(|| Layout::contiguous(sizes), Ok)?;
    let storage = tensor.storage();
    let dtype = tensor.dtype();
    let offset = tensor.storage_offset().max(0);
    let room = ((storage.bytes() / dtype.size()) as i64 - offset).max(0);
    if layout.numel() <= room {
        return tensor.relaid(dtype, Layout { offset, ..layout });
    }
    ensure!(
        room == 0 || !storage.host_has_address(),
        Argument,
        "{tensor:?} cannot grow to the shape {sizes:?}: the host has the address of its memory"
    );
    let grown = Tensor::allocate(layout, dtype, tensor.device())?;
    let head = |of: &Tensor, offset| of.relaid(dtype, Layout::new(&[room], &[1], offset));
    launch(&strided::Copy, &[Some(&head(tensor, offset)?)], Target::New(&[head(&grown, 0)?]))?;
    Ok(grown)
}
