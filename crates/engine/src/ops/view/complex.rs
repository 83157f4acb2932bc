//! Complex numbers seen as pairs of real ones.

use crate::ops::prelude::*;

/// Where the parts of a complex tensor lie, counted in real numbers.
pub(crate) fn layout_of_parts(complex: &Layout) -> Layout {
    let mut layout = complex.clone();
    layout.strides.iter_mut().chain([&mut layout.offset]).for_each(|step| *step *= 2);
    layout.insert_axis(complex.sizes.len(), 2, 1);
    layout
}

/// A complex tensor's real and imaginary parts along a new last dimension.
#[op]
pub fn view_as_real(call: Call, input: &Tensor) -> Result<Tensor> {
    ensure!(input.dtype().is_complex(), DType, "{input:?} is not complex");
    call.typed_view_of(input, layout_of_parts(input.layout()), input.dtype().to_real())?.gradient(
        Keep::NOTHING,
        |b, _| {
            // Being contiguous is not enough: the first element might lie at an odd offset.
            b.grad.view_as_complex().or_else(|_| b.grad.copied_with(Some(MemoryFormat::Contiguous))?.view_as_complex())
        },
    )
}

/// The pairs along the last dimension as complex numbers. Each pair must be adjacent and begin at an even position.
#[op]
pub fn view_as_complex(call: Call, input: &Tensor) -> Result<Tensor> {
    check::float(input, "input")?;
    ensure!(input.sizes().last() == Some(&2), Shape, "the last size of {input:?} is not 2");
    let mut layout = input.layout().clone();
    let (_, gap) = layout.remove_axis(input.rank() - 1);
    let is_even = layout.sizes.iter().zip(&layout.strides).all(|(&size, stride)| size <= 1 || stride % 2 == 0);
    ensure!(
        input.numel() == 0 || gap == 1 && is_even && layout.offset % 2 == 0,
        Argument,
        "strides {:?} and offset {} do not lay the pairs out as complex numbers",
        input.strides(),
        layout.offset
    );
    layout.strides.iter_mut().chain([&mut layout.offset]).for_each(|step| *step /= 2);
    call.typed_view_of(input, layout, input.dtype().to_complex()?)?
        .gradient(Keep::NOTHING, |b, _| b.grad.view_as_real())
}

/// The real parts of a complex tensor; any other tensor itself.
#[op(pointwise)]
pub fn real(input: &Tensor) -> Result<Tensor> {
    if input.dtype().is_complex() { input.view_as_real()?.select(-1, 0) } else { Ok(input.clone()) }
}

/// The imaginary parts of a complex tensor.
#[op(pointwise)]
pub fn imag(input: &Tensor) -> Result<Tensor> {
    input.view_as_real()?.select(-1, 1)
}
