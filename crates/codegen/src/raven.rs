//! The functions of OCaml's `Nx` in Raven's conventions, from `nx.mli`: its exceptions, its dtypes, and lists for axes.

use crate::Result;
use crate::output::{NOTICE, Output};
use crate::text::joined;

const SOURCE: &str = "bindings/ocaml/lib/nx.mli";
const TARGET: &str = "bindings/ocaml/lib/generated/guarded_nx";
/// Raven's `Rune` has what follows this, in forms of its own.
const END: &str = "(** {1 Gradients} *)";
/// What Raven lacks, or `raven_nx.ml` writes from nothing.
const LEFT_OUT: [&str; 7] = ["raw", "of_raw", "dtype", "pp_dtype", "dtype_to_string", "flip", "max_unpool"];

pub fn write(output: &Output) -> Result<()> {
    let source = std::fs::read_to_string(SOURCE)?;
    let (source, _) = source.split_once(END).ok_or("nx.mli has no section on gradients")?;
    let mut interface = format!("(* {NOTICE} *)\n\nopen Nx\n\n");
    let mut implementation = format!("(* {NOTICE} *)\n\nopen Raven_bridge\n\n");
    for (name, ty) in values(&without_comments(source)) {
        let parts = split_at_arrows(ty);
        let (result, parameters) = parts.split_last().expect("a type has a last part");
        // A type without an arrow is the abbreviation for a convolution or a pool.
        if parameters.is_empty() || LEFT_OUT.contains(&name.trim_end_matches("1d").trim_end_matches("2d")) {
            continue;
        }
        let parameters: Vec<_> = parameters.iter().enumerate().map(|(index, ty)| Parameter::new(index, ty)).collect();
        let types = joined(parameters.iter().map(|parameter| &parameter.ty), " -> ");
        let patterns = joined(parameters.iter().map(|parameter| &parameter.pattern), " ");
        let arguments = joined(parameters.iter().map(|parameter| &parameter.argument), " ");
        interface += &format!("val {name} : {types} -> {result}\n");
        implementation += &format!("let {name} {patterns} = guard (fun () -> Nx.{name} {arguments})\n");
    }
    output.write(&format!("{TARGET}.mli"), &interface)?;
    output.write(&format!("{TARGET}.ml"), &implementation)
}

struct Parameter {
    ty: String,
    pattern: String,
    /// What `Nx` is given.
    argument: String,
}

impl Parameter {
    fn new(index: usize, ty: &str) -> Parameter {
        let label = ty.split_once(':').map(|(label, _)| label);
        let pattern = match label {
            Some(optional) if optional.starts_with('?') => optional.to_owned(),
            Some(label) => format!("~{label}"),
            None => format!("a{index}"),
        };
        if let "?axes:int array" | "?s:int array" = ty {
            let argument = format!("{pattern}:(Option.map Array.of_list {})", &pattern[1..]);
            Parameter { ty: ty.replace("array", "list"), pattern, argument }
        } else if ty.ends_with(" dtype") {
            Parameter {
                ty: ty.replace("dtype", "Raven_dtypes.dtype"),
                argument: format!("(native {pattern})"),
                pattern,
            }
        } else {
            Parameter { ty: ty.to_owned(), argument: pattern.clone(), pattern }
        }
    }
}

/// It is all on one line.
fn without_comments(source: &str) -> String {
    let code = source.split("(*").map(|part| part.split_once("*)").map_or(part, |(_, after)| after));
    joined(code.flat_map(str::split_whitespace), " ")
}

/// The name and the type of each `val`.
fn values(code: &str) -> impl Iterator<Item = (&str, &str)> {
    let declarations = code.split(" val ").skip(1).filter_map(|rest| rest.split(" type ").next());
    declarations.filter_map(|declaration| declaration.split_once(" : "))
}

fn split_at_arrows(ty: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    for (arrow, _) in ty.match_indices(" -> ") {
        let part = &ty[start..arrow];
        if part.matches('(').count() == part.matches(')').count() {
            parts.push(part);
            start = arrow + " -> ".len();
        }
    }
    parts.push(&ty[start..]);
    parts
}
