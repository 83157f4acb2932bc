//! Copies between tensors and `ndarray`'s arrays.

use ndarray::{ArrayD, ArrayRef, Dimension};

use crate::{Element, Error, ErrorKind, Result, Tensor};

/// A tensor with a copy of `array`, which may have any strides.
///
/// ```
/// let array = tenon::ndarray::array![[1, 2, 3], [4, 5, 6]];
/// let tensor = tenon::from_ndarray(&array.t())?;
/// assert_eq!(tensor.sizes(), [3, 2]);
/// assert_eq!(tenon::to_ndarray::<i32>(&tensor.t()?)?, array.into_dyn());
/// # Ok::<(), tenon::Error>(())
/// ```
pub fn from_ndarray<T: Element, D: Dimension>(array: &ArrayRef<T, D>) -> Result<Tensor> {
    let sizes: Vec<i64> = array.shape().iter().map(|&size| size as i64).collect();
    Tensor::from_slice(array.as_standard_layout().as_slice().expect("the layout is standard"), &sizes)
}

/// An array with a copy of the elements, converted to `T`.
pub fn to_ndarray<T: Element>(tensor: &Tensor) -> Result<ArrayD<T>> {
    let shape: Vec<usize> = tensor.sizes().iter().map(|&size| size as usize).collect();
    ArrayD::from_shape_vec(shape, tensor.to_vec()?).map_err(|error| Error::new(ErrorKind::Shape, error))
}
