//! The C symbols that follow from a declaration.

use crate::{Operator, Parameter, Return};

/// Where a call's result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// To new tensors.
    Plain,
    /// Over the first argument.
    InPlace,
    /// To tensors that the caller gives, which are resized to fit.
    Out,
}

pub struct Symbol {
    pub name: String,
    pub form: Form,
    /// The parameters that it takes.
    pub parameters: Vec<Parameter>,
    /// The trailing parameters that it leaves at their defaults.
    pub dropped: Vec<Parameter>,
    /// The symbol of the same form that drops none.
    pub full_name: String,
    pub returns: Vec<Return>,
}

impl Operator {
    /// Every symbol, each form's longest first.
    pub fn symbols(&self) -> Vec<Symbol> {
        self.forms.iter().flat_map(|&form| self.symbols_of(form)).collect()
    }

    fn symbols_of(&self, form: Form) -> Vec<Symbol> {
        let all = self.parameters_of(form);
        let suffix = |arity: usize| {
            let letters: String = all[..arity].iter().map(|parameter| parameter.kind.letter()).collect();
            if form == Form::Out { format!("out_{letters}") } else { letters }
        };
        let stem = format!("tn_{}{}", self.name, if form == Form::InPlace { "_" } else { "" });
        let overload = if self.overload.is_empty() { "default" } else { &self.overload };
        let name = |arity: usize| match self.spelled && arity == all.len() {
            true => format!("{stem}_{overload}_{}", suffix(arity)),
            false => format!("{stem}_{}", suffix(arity)),
        };
        let arities = (Operator::required(&all)..=all.len()).rev();
        let kept = arities.filter(|&arity| arity == all.len() || !self.omitted.contains(&suffix(arity)));
        kept.map(|arity| Symbol {
            name: name(arity),
            form,
            parameters: all[..arity].to_vec(),
            dropped: all[arity..].to_vec(),
            full_name: name(all.len()),
            returns: if form == Form::Plain { self.returns.clone() } else { Vec::new() },
        })
        .collect()
    }
}

#[cfg(test)]
mod tests {
    use quote::quote;

    use super::*;

    fn names(arguments: proc_macro2::TokenStream, item: syn::ItemFn) -> Vec<String> {
        Operator::parse(arguments, &item).unwrap().symbols().into_iter().map(|symbol| symbol.name).collect()
    }

    #[test]
    fn each_form_has_a_symbol_per_trailing_default() {
        let add = syn::parse_quote!(
            fn add(call: Call, input: &Tensor, other: &Tensor, #[default(1)] alpha: Scalar) -> Result<Tensor> {}
        );
        let expected = ["tn_add_tts", "tn_add_tt", "tn_add__tts", "tn_add__tt", "tn_add_out_ttts", "tn_add_out_ttt"];
        assert_eq!(names(quote!(name = "add.Tensor", inplace, out), add), expected);
    }

    #[test]
    fn a_declaration_resolves_its_own_collisions() {
        let all = syn::parse_quote!(
            fn all_dims(input: &Tensor, #[default(None)] dim: Option<&[i64]>) -> Result<Tensor> {}
        );
        let expected = ["tn_all_dims_tl", "tn_all_dims_out_ttl", "tn_all_out_tt"];
        assert_eq!(names(quote!(name = "all.dims", out, spelled, omit(t)), all), expected);
    }
}
