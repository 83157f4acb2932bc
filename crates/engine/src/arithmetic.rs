//! `+`, `-`, `*` and `/` on tensors. Each gives a `Result`, and accepts one on either side of a tensor, so that a
//! whole expression needs one `?`.

use crate::{Result, Tensor, ops};

macro_rules! binary {
    ($($Trait:ident $method:ident: $with_number:path, |$number:ident, $tensor:ident| $number_first:expr;)+) => {$(
        binary!(@sides $Trait $method $with_number, |$number, $tensor| $number_first, Tensor);
        binary!(@sides $Trait $method $with_number, |$number, $tensor| $number_first, &Tensor);
    )+};
    (@sides $Trait:ident $method:ident $with_number:path, |$number:ident, $tensor:ident| $number_first:expr, $T:ty) => {
        binary!(@one $Trait $method, |a: $T, b: Tensor| ops::$method(&a, &b));
        binary!(@one $Trait $method, |a: $T, b: &Tensor| ops::$method(&a, b));
        binary!(@one $Trait $method, |a: $T, b: Result<Tensor>| ops::$method(&a, &b?));
        binary!(@one $Trait $method, |a: Result<Tensor>, b: $T| ops::$method(&a?, &b));
        binary!(@one $Trait $method, |a: $T, b: f64| $with_number(&a, b));
        binary!(@one $Trait $method, |a: $T, b: i64| $with_number(&a, b));
        binary!(@one $Trait $method, |$number: f64, $tensor: $T| $number_first);
        binary!(@one $Trait $method, |$number: i64, $tensor: $T| $number_first);
    };
    (@one $Trait:ident $method:ident, |$a:ident: $A:ty, $b:ident: $B:ty| $body:expr) => {
        impl std::ops::$Trait<$B> for $A {
            type Output = Result<Tensor>;

            #[inline]
            #[allow(clippy::needless_borrow, reason = "one body serves a tensor and a reference to one")]
            fn $method(self, $b: $B) -> Result<Tensor> {
                let $a = self;
                $body
            }
        }
    };
}

binary! {
    Add add: ops::add_scalar, |number, tensor| ops::add_scalar(&tensor, number);
    Sub sub: ops::sub_scalar, |number, tensor| ops::sub(&Tensor::number(number)?, &tensor);
    Mul mul: ops::mul_scalar, |number, tensor| ops::mul_scalar(&tensor, number);
    Div div: ops::div_scalar, |number, tensor| ops::div(&Tensor::number(number)?, &tensor);
}

impl std::ops::Neg for &Tensor {
    type Output = Result<Tensor>;

    fn neg(self) -> Result<Tensor> {
        ops::neg(self)
    }
}

impl std::ops::Neg for Tensor {
    type Output = Result<Tensor>;

    fn neg(self) -> Result<Tensor> {
        ops::neg(&self)
    }
}
