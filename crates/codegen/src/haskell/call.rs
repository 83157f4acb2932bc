//! How a Haskell function reaches its C function.

use heck::ToLowerCamelCase;
use tenon_schema::Operator;

use super::spelling::value_type;
use crate::signature::{Argument, Object, Outcome, Signature, Type};
use crate::text::{joined, list};

/// The room that the runtime makes for each call.
const ARGUMENT_WORDS: usize = 28;
const RESULT_WORDS: usize = 4;

/// The runtime's function that makes a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runner {
    Call,
    Compute,
    ComputeBriefly,
    ComputeView,
}

impl Runner {
    pub fn of(operator: &Operator) -> Runner {
        match &*operator.family {
            _ if !operator.is_pure() => Runner::Call,
            "view" => Runner::ComputeView,
            // Any other may take long over small operands.
            "pointwise" | "reduce" => Runner::ComputeBriefly,
            _ => Runner::Compute,
        }
    }
}

/// The stem of the runtime's `...In` and `...Out` for a type.
fn marshaller(ty: Type) -> String {
    match ty {
        Type::Handle(_) => "handle".into(),
        Type::Handles(_) => "handles".into(),
        Type::DType => "dtype".into(),
        other => format!("{other:?}").to_lower_camel_case(),
    }
}

/// The stem of the `...In` for an argument. For a tensor it tells the runtime what the call does with the elements.
fn argument_marshaller(signature: &Signature, index: usize) -> String {
    let (owner, name) = signature.member();
    let is_tensor_query = owner == Some(Object::TENSOR)
        && !["backward", "set_grad", "to_device", "variable", "retain_grad"].contains(&name);
    let words: Vec<_> = name.split('_').collect();
    let is_exemplar = match index {
        0 => is_tensor_query || words.contains(&"like") && !words.contains(&"out"),
        1 => matches!(words[..], ["expand" | "reshape" | "type" | "view", "as", ..]),
        _ => false,
    };
    match signature.arguments[index].ty {
        Type::TENSOR if is_tensor_query && ["item", "to_string"].contains(&name) => "handle".into(),
        Type::TENSOR if is_exemplar => "exemplar".into(),
        Type::TENSOR => "tensor".into(),
        Type::Handles(Object::TENSOR) => "tensors".into(),
        other => marshaller(other),
    }
}

pub fn body(signature: &Signature, runner: Runner, is_raw: bool) -> String {
    let runner = format!("{runner:?}").to_lower_camel_case();
    let pass = |(index, Argument { ty, optional, .. }): (usize, &Argument)| {
        let value =
            if is_raw { format!("(optional a{index} :: Maybe {})", value_type(*ty)) } else { format!("a{index}") };
        let stem = argument_marshaller(signature, index);
        match ty {
            _ if !optional => format!("{stem}In a{index}"),
            Type::Int | Type::Float | Type::Bool => format!("pointerIn {stem}In {value}"),
            Type::DType | Type::MemoryFormat => format!("orAbsent {stem}In {value}"),
            _ if ty.is_list() => format!("orNoList {stem}In {value}"),
            _ => format!("orNull {stem}In {value}"),
        }
    };
    let arguments = match signature.arguments.is_empty() {
        true => "mempty".into(),
        false => format!("({})", joined(signature.arguments.iter().enumerate().map(pass), " <> ")),
    };
    let read = |outcome: &Outcome| match *outcome {
        Outcome::Value(ty) | Outcome::Array(ty) => format!("{}Out", marshaller(ty)),
        other => format!("{other:?}Out").to_lower_camel_case(),
    };
    let stub = format!("c_{}", signature.symbol);
    match &signature.outcomes()[..] {
        [Outcome::Characters] => format!("callForText {stub} {arguments}"),
        [Outcome::Array(Type::Port)] => format!("callForPorts {stub} {arguments}"),
        [Outcome::Array(ty)] => {
            format!("callForArray {stub} {arguments} {}", if *ty == Type::Device { "asDevice" } else { "asInt" })
        }
        [] => format!("{runner} {stub} {arguments} unitOut"),
        [one] => format!("{runner} {stub} {arguments} {}", read(one)),
        many => format!("{runner} {stub} {arguments} (tuple{} {})", many.len(), joined(many.iter().map(read), " ")),
    }
}

pub fn import(Signature { symbol, .. }: &Signature) -> String {
    format!("foreign import ccall \"&hs_{symbol}\" c_{symbol} :: Stub\n")
}

pub fn stub(Signature { symbol, arguments, results, returned, .. }: &Signature) -> String {
    let mut members: Vec<&str> = Vec::new();
    for Argument { ty, optional, .. } in arguments {
        members.extend(match ty {
            _ if ty.is_list() => &["pointer", "integer"][..],
            Type::Int | Type::Bool | Type::Float if *optional => &["pointer"],
            Type::Float => &["real"],
            Type::Handle(_) | Type::Scalar | Type::Text | Type::Options => &["pointer"],
            _ => &["integer"],
        });
    }
    let is_array = matches!(results[..], [Outcome::Array(_) | Outcome::Characters]);
    members.extend(if is_array { &["pointer", "integer"][..] } else { &[] });
    assert!(members.len() <= ARGUMENT_WORDS && results.len() <= RESULT_WORDS, "{symbol} needs more room in Call.hs");
    let given = members.iter().enumerate().map(|(index, member)| format!("a[{index}].{member}"));
    let call =
        format!("{symbol}({})", list(given.chain((0..results.len()).map(|index| format!("(void *)&r[{index}]")))));
    let is_handle = |outcome: &&Outcome| {
        matches!(outcome, Outcome::Value(Type::Handle(_)) | Outcome::MaybeTensor | Outcome::Tensors)
    };
    let body = match (returned, results.iter().filter(is_handle).count()) {
        (Some(_), _) => format!("r[0].integer = (int64_t){call}; return TN_OK;"),
        (None, 0) => format!("return {call};"),
        (None, count) => format!("return owned({call}, r, {count});"),
    };
    format!("STUB({symbol}) {{ {body} }}\n")
}
