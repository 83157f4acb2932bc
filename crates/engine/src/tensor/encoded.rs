//! Read-only f32 tensors whose storage holds blocks or narrow floats.
//!
//! Their layouts count decoded elements, so every view works as usual. Kernels only ever see the blocks, as bytes.

use tenon_core::{Access, DType, Device, Encoding, Layout, Result, Storage, ensure};
use tenon_narrow::{Decode, Encode};

use super::Tensor;
use crate::dispatch::{Call, Naming, Operator, relaunch};

impl Tensor {
    /// A read-only f32 copy of a float tensor, in fewer bytes. It has no gradient.
    ///
    /// The encodings are `q4_0`, `q4_1`, `q5_0`, `q5_1` and `q8_0`, for which the last size is a multiple of 32; `q4_k`,
    /// `q5_k` and `q6_k`, for multiples of 256; `f8_e4m3` and the other 8-bit floats; and `f16` and `bf16`.
    pub fn encode(&self, encoding: &str) -> Result<Tensor> {
        static OPERATOR: Operator = Operator { name: "encode", naming: Naming::Dropped };
        let watch = OPERATOR.begin(&[self.into()])?;
        watch.end(Encoding::from_name(encoding).and_then(|encoding| self.encoded_as(Call::new(&OPERATOR), encoding)))
    }

    /// The name of the encoding of the tensor's storage, if it has one.
    pub fn encoding(&self) -> Option<&'static str> {
        self.stored_as().map(Encoding::name)
    }

    #[inline]
    pub(crate) fn stored_as(&self) -> Option<Encoding> {
        self.storage().encoded().map(|encoded| encoded.encoding)
    }

    fn encoded_as(&self, call: Call<'_>, encoding: Encoding) -> Result<Tensor> {
        ensure!(self.dtype().is_float(), DType, "only floats can be encoded, not {self:?}");
        let is_same_half =
            matches!((self.dtype(), encoding), (DType::F16, Encoding::F16) | (DType::BF16, Encoding::BF16));
        if self.dtype() == DType::F32 && self.stored_as() == Some(encoding) {
            return Ok(self.bare());
        } else if is_same_half && !self.storage().is_writable() && self.stored_as().is_none() {
            // A mapped file stays where it is.
            return Tensor::over_blocks(self, encoding, self.layout().clone());
        }
        let row = self.sizes().last().copied().unwrap_or(1);
        let block = encoding.block_len() as i64;
        ensure!(
            row % block == 0,
            Shape,
            "the last size of {self:?} is not a multiple of the {block} in a block of {encoding}"
        );
        let bytes = [encoding.bytes_of(self.numel() as usize) as i64];
        let blocks = call.primitive(&Encode::new(encoding)?, [self]).output(&bytes, DType::U8)?.no_gradient()?;
        Tensor::over_blocks(&blocks, encoding, Layout::contiguous(self.sizes())?)
    }

    /// The elements that all the storage of `blocks` encodes, in a `layout`. Nothing may write to that storage again.
    pub(crate) fn over_blocks(blocks: &Tensor, encoding: Encoding, layout: Layout) -> Result<Tensor> {
        let storage = Storage::over_blocks(blocks.storage().clone(), encoding)?;
        Ok(Tensor::over(storage, layout, DType::F32)?.with_mark(blocks.mark()))
    }

    /// Bytes of an encoded tensor's blocks.
    pub(crate) fn blocks(&self, layout: Layout) -> Result<Tensor> {
        let encoded = self.storage().encoded().expect("the tensor is encoded");
        Ok(Tensor::over(encoded.blocks.clone(), layout, DType::U8)?.with_mark(self.mark()))
    }

    /// If this is encoded, and each of its rows is whole blocks: their bytes, with the same leading sizes.
    pub(crate) fn rows_of_blocks(&self) -> Option<(Encoding, Tensor)> {
        let encoding =
            self.stored_as().filter(|_| self.dtype() == DType::F32 && self.rank() > 0 && self.numel() > 0)?;
        let len = encoding.block_len() as i64;
        let bytes = encoding.block_bytes() as i64;
        let in_bytes = |elements: i64| (elements % len == 0).then_some(elements / len * bytes);
        let mut layout = self.layout().clone();
        let last = self.rank() - 1;
        (layout.strides[last] == 1 || layout.sizes[last] == 1).then_some(())?;
        for axis in 0..last {
            layout.strides[axis] = if layout.sizes[axis] == 1 { 0 } else { in_bytes(layout.strides[axis])? };
        }
        (layout.sizes[last], layout.strides[last]) = (in_bytes(layout.sizes[last])?, 1);
        layout.offset = in_bytes(layout.offset)?;
        Some((encoding, self.blocks(layout).ok()?))
    }

    /// The blocks from the first that has an element of this tensor to the last, and its layout over those alone.
    fn span(&self, encoding: Encoding) -> Result<(Tensor, Layout)> {
        let extent = self.layout().extent()?;
        let width = self.dtype().size();
        let decoded_block = encoding.block_len() * size_of::<f32>();
        let first = extent.start as usize * width / decoded_block;
        let count = if extent.is_empty() { 0 } else { (extent.end as usize * width).div_ceil(decoded_block) - first };
        let [start, len] = [first, count].map(|blocks| (blocks * encoding.block_bytes()) as i64);
        let offset = if extent.is_empty() { 0 } else { self.storage_offset() - (first * decoded_block / width) as i64 };
        Ok((self.blocks(Layout::new(&[len], &[1], start))?, Layout { offset, ..self.layout().clone() }))
    }

    /// The same elements with the same strides, in storage that is not encoded.
    pub(crate) fn decoded(&self) -> Result<Tensor> {
        let Some(encoding) = self.stored_as() else { return Ok(self.clone()) };
        let (blocks, layout) = self.span(encoding)?;
        decode(&blocks, encoding, &[encoding.len_of(blocks.numel() as usize) as i64])?.relaid(self.dtype(), layout)
    }

    /// [`Tensor::to_device`] for an encoded tensor, which stays so.
    pub(super) fn with_blocks_on(&self, encoding: Encoding, device: Device) -> Result<Tensor> {
        let (blocks, layout) = self.span(encoding)?;
        Tensor::over_blocks(&blocks.to_device(device)?, encoding, Layout::contiguous(&[0])?)?
            .relaid(self.dtype(), layout)
    }

    /// The same elements in a decoded copy of the whole storage, which that keeps.
    pub(super) fn decoded_for_good(&self) -> Result<Tensor> {
        let Some(encoded) = self.storage().encoded() else { return Ok(self.clone()) };
        if encoded.decoded.get().is_none() {
            let len = (self.storage().bytes() / size_of::<f32>()) as i64;
            let whole = self.relaid(DType::F32, Layout::contiguous(&[len])?)?.decoded()?;
            whole.show_to_host("data", Access::Write)?;
            encoded.decoded.get_or_init(|| whole.storage().clone());
        }
        Tensor::over(encoded.decoded.get().expect("it has been set").clone(), self.layout().clone(), self.dtype())
    }
}

/// A row-major tensor of what contiguous `blocks` encode.
pub(crate) fn decode(blocks: &Tensor, encoding: Encoding, sizes: &[i64]) -> Result<Tensor> {
    let floats = Tensor::allocate_contiguous(sizes, DType::F32, blocks.device())?;
    relaunch(&Decode(encoding), &[Some(blocks)], std::slice::from_ref(&floats), false)?;
    Ok(floats)
}
