use tenon_engine::autograd::{Graph, Saved, custom, hessian, no_gradient};
use tenon_engine::context::{enable_grad, inference_mode, no_grad};
use tenon_engine::{ErrorKind, Result, Tensor};

use crate::{assert_fails, grad, leaf, values};

#[test]
fn gradients_add_up_over_uses_broadcasts_and_passes() -> Result<()> {
    let x = leaf(&[2.0]);
    let y = leaf(&[1.0, 3.0]);
    for _ in 0..2 {
        x.mul(&y)?.add(&x)?.sum()?.backward()?;
    }
    assert_eq!((grad(&x), grad(&y)), (vec![12.0], vec![4.0, 4.0]));
    Ok(())
}

#[test]
fn a_graph_serves_one_pass() -> Result<()> {
    let x = leaf(&[2.0]);
    let square = x.mul(&x)?;
    square.backward()?;
    assert_fails(square.backward(), ErrorKind::Autograd, "freed");
    assert_eq!(grad(&x), [4.0]);
    Ok(())
}

#[test]
fn writing_to_what_a_gradient_needs_is_noticed() -> Result<()> {
    let x = leaf(&[0.0]);
    assert_fails(x.neg_(), ErrorKind::Autograd, "leaf");
    let grown = x.exp()?;
    grown.neg_()?;
    assert_fails(grown.backward(), ErrorKind::Autograd, "exp");
    assert!(x.grad().is_none());
    Ok(())
}

#[test]
fn modes_nest() -> Result<()> {
    let x = leaf(&[1.0]);
    assert!(!no_grad(|| x.neg())?.requires_grad());
    assert!(no_grad(|| enable_grad(|| x.neg()))?.requires_grad());
    assert!(!inference_mode(|| enable_grad(|| x.neg()))?.requires_grad());
    assert!(x.neg()?.requires_grad());
    Ok(())
}

#[test]
fn gradients_have_gradients() -> Result<()> {
    let cubes = |inputs: &[Tensor]| Ok(vec![inputs[0].square()?.mul(&inputs[0])?.sum()?]);
    assert_eq!(values(&hessian(cubes, &[leaf(&[1.0, 2.0])], Graph::Free)?[0]), [6.0, 0.0, 0.0, 12.0]);
    Ok(())
}

#[test]
fn a_hook_replaces_the_gradient_that_is_retained() -> Result<()> {
    let x = leaf(&[1.0]);
    let between = x.neg()?;
    between.retain_grad()?;
    between.add_hook(|grad| grad.add(grad).map(Some))?;
    between.sum()?.backward()?;
    assert_eq!((grad(&between), grad(&x)), (vec![2.0], vec![-2.0]));
    Ok(())
}

#[test]
fn a_custom_function_may_leave_an_input_without_a_gradient() -> Result<()> {
    let inputs = [leaf(&[2.0]), leaf(&[3.0])];
    let forward = |inputs: &[Tensor]| Ok(vec![inputs[0].mul(&inputs[1])?]);
    let backward = |given: &[Tensor]| Ok(vec![given[0].mul(&given[2])?, no_gradient()?]);
    custom(forward, backward, Saved { inputs: true, outputs: false }, &inputs)?[0].backward()?;
    assert_eq!(grad(&inputs[0]), [3.0]);
    assert!(inputs[1].grad().is_none());
    Ok(())
}
