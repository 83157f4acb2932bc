//! The expansion of `#[op]`.
//!
//! The body becomes a private function beside one non-generic entry per form. The public functions are inlined
//! wrappers over those entries.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Ident, ItemFn};
use tenon_schema::{Form, Kind, Literal, Operator, Parameter};

pub fn expand(arguments: TokenStream, item: ItemFn) -> syn::Result<TokenStream> {
    let operator = Operator::parse(arguments, &item)?;
    let expansion = Expansion { operator: &operator, item: &item };
    let body = expansion.body();
    let forms = operator.forms.iter().map(|&form| {
        let entry = expansion.entry(form);
        let wrappers = expansion.wrappers(form);
        quote!(#entry #wrappers)
    });
    Ok(quote!(#body #(#forms)*))
}

struct Expansion<'a> {
    operator: &'a Operator,
    item: &'a ItemFn,
}

impl Expansion<'_> {
    fn hidden(&self, role: &str) -> Ident {
        let function = self.operator.function.to_string();
        match function.strip_suffix('_') {
            Some(stem) => format_ident!("{stem}_only_inplace_{role}"),
            None => format_ident!("{function}_{role}"),
        }
    }

    fn entry_name(&self, form: Form) -> Ident {
        self.hidden(&format!("{form:?}_entry").to_lowercase())
    }

    /// The function as it was written, and the method through which another body hands it a `Call`.
    fn body(&self) -> TokenStream {
        let mut body = self.item.clone();
        body.attrs.retain(|attribute| !attribute.path().is_ident("doc"));
        body.vis = syn::Visibility::Inherited;
        body.sig.ident = self.hidden("body");
        for input in &mut body.sig.inputs {
            if let syn::FnArg::Typed(argument) = input {
                argument.attrs.clear();
            }
        }
        let function = &self.operator.function;
        let hidden = &body.sig.ident;
        let output = &body.sig.output;
        let declared = convertible(&self.operator.parameters);
        let arguments = converted(&self.operator.parameters);
        let forwarding = self.operator.takes_call.then(|| {
            quote! {
                impl crate::dispatch::Call<'_> {
                    #[inline]
                    #[allow(dead_code, clippy::wrong_self_convention)]
                    pub(crate) fn #function(self, #(#declared),*) #output { #hidden(self, #(#arguments),*) }
                }
            }
        });
        quote!(#body #forwarding)
    }

    fn entry(&self, form: Form) -> TokenStream {
        let Operator { name, naming, parameters: own, .. } = self.operator;
        let parameters = self.operator.parameters_of(form);
        let declared = parameters.iter().map(|Parameter { name, ty, .. }| quote!(#name: #ty));
        let entry = self.entry_name(form);
        let output = self.output(form);
        let operands = own
            .iter()
            .filter(|parameter| parameter.kind.holds_tensors() || parameter.kind == Kind::Options)
            .map(|Parameter { name, rebound, .. }| if *rebound { quote!(&*#name) } else { quote!(#name) });
        let naming = format_ident!("{}", format!("{naming:?}"));
        let body = self.hidden("body");
        let call = self.operator.takes_call.then(|| quote!(_call,));
        let arguments = own.iter().map(|parameter| &parameter.name);
        let run = quote!(#body(#call #(#arguments),*));
        let operands = quote!(&[#(Operand::from(#operands)),*]);
        let dispatch = match form {
            Form::Plain => {
                let autocast = self.autocast(&operands);
                quote! {
                    #autocast
                    let watch = OPERATOR.begin(#operands)?;
                    let _call = Call::new(&OPERATOR);
                    watch.end(#run)
                }
            }
            Form::InPlace if self.operator.view => {
                let first = &own[0].name;
                quote!(OPERATOR.rebind(#first, &mut |_call, #first| #run))
            }
            Form::InPlace => {
                let first = &own[0].name;
                quote!(OPERATOR.in_place(#first, #operands, &mut |_call, #first| #run))
            }
            Form::Out => {
                let outs: Vec<_> = parameters[..self.operator.returns.len()].iter().map(|out| &out.name).collect();
                let options = own.iter().filter(|parameter| parameter.kind == Kind::Options).map(|found| &found.name);
                let first = outs[0];
                quote! {
                    #(let #options = #first.options();)*
                    OPERATOR.out(&mut [#(#outs),*], #operands, &mut |_call| #run.map(|results| results.tensors()))
                }
            }
        };
        quote! {
            fn #entry(#(#declared),*) #output {
                #[allow(unused_imports)]
                use crate::dispatch::{Call, Naming, Operand, Operator, Results};
                static OPERATOR: Operator = Operator { name: #name, naming: Naming::#naming };
                #dispatch
            }
        }
    }

    /// For an operator that casts: the statement that enters the plain form again, with cast arguments.
    fn autocast(&self, operands: &TokenStream) -> Option<TokenStream> {
        let [on_cpu, on_gpu] = tenon_schema::autocast::rules(&self.operator.name)?.map(|rule| format_ident!("{rule}"));
        let cast = |Parameter { name, kind, optional, .. }: &Parameter| match (kind, optional) {
            (Kind::Tensor, false) => quote!(&cast.tensor(#name)?),
            (Kind::Tensor, true) => quote!(cast.optional(#name)?.as_ref()),
            (Kind::Tensors, false) => quote!(&cast.list(#name)?),
            _ => quote!(#name),
        };
        let entry = self.entry_name(Form::Plain);
        let arguments = self.operator.parameters.iter().map(cast);
        Some(quote! {
            use crate::autocast::{Cast, Rule};
            if let Some(cast) = Cast::begin(Rule::#on_cpu, Rule::#on_gpu, #operands) {
                return #entry(#(#arguments),*);
            }
        })
    }

    fn output(&self, form: Form) -> TokenStream {
        let plain = &self.item.sig.output;
        if form == Form::Plain { quote!(#plain) } else { quote!(-> Result<()>) }
    }

    /// The function that takes all of a form's parameters, and the one that takes only the required ones.
    fn wrappers(&self, form: Form) -> TokenStream {
        let parameters = self.operator.parameters_of(form);
        let function = &self.operator.function;
        let full = self.operator.full_function(form);
        let short = if form == Form::InPlace { format_ident!("{function}_") } else { function.clone() };
        let plain = self.operator.full_function(Form::Plain);
        let documentation = match form {
            Form::Plain => self.operator.documentation.clone(),
            Form::InPlace => format!("[`{plain}`](crate::ops::{plain}()), written over `{}`.", parameters[0].name),
            Form::Out => format!("[`{plain}`](crate::ops::{plain}()), written to tensors that are resized to fit."),
        };
        let mut wrappers = self.wrapper(form, &full, &documentation, &parameters, parameters.len());
        if form != Form::Out && short != full {
            let documentation = format!("{documentation}\n\n[`{full}`](crate::ops::{full}()) takes every parameter.");
            wrappers.extend(self.wrapper(form, &short, &documentation, &parameters, Operator::required(&parameters)));
        }
        wrappers
    }

    fn wrapper(&self, form: Form, name: &Ident, documentation: &str, all: &[Parameter], arity: usize) -> TokenStream {
        let entry = self.entry_name(form);
        let output = self.output(form);
        let declared = convertible(&all[..arity]);
        let arguments = converted(&all[..arity]);
        let defaults: Vec<_> = all[arity..].iter().map(default).collect();
        let visibility = &self.item.vis;
        let hidden = self.operator.name.starts_with('_').then(|| quote!(#[doc(hidden)]));
        let head = quote!(#[doc = #documentation] #hidden #[inline] #[allow(dead_code)] #visibility fn #name);
        let function = quote!(#head(#(#declared),*) #output { #entry(#(#arguments,)* #(#defaults),*) });
        if form == Form::Out || arity == 0 || !self.operator.is_method() {
            return function;
        }
        let receiver = if all[0].rebound { quote!(&mut self) } else { quote!(&self) };
        let (declared, arguments) = (&declared[1..], &arguments[1..]);
        quote! {
            #function
            #[allow(clippy::should_implement_trait, clippy::wrong_self_convention)]
            impl crate::Tensor {
                #head(#receiver, #(#declared),*) #output { #entry(self, #(#arguments,)* #(#defaults),*) }
            }
        }
    }
}

/// Whether Rust callers may pass anything that converts to the parameter's type.
fn converts(parameter: &Parameter) -> bool {
    matches!(parameter.kind, Kind::Scalar | Kind::Options) && !parameter.optional
}

fn convertible(parameters: &[Parameter]) -> Vec<TokenStream> {
    let declare = |parameter @ Parameter { name, ty, .. }: &Parameter| match converts(parameter) {
        true => quote!(#name: impl Into<#ty>),
        false => quote!(#name: #ty),
    };
    parameters.iter().map(declare).collect()
}

fn converted(parameters: &[Parameter]) -> Vec<TokenStream> {
    let pass = |parameter @ Parameter { name, .. }: &Parameter| match converts(parameter) {
        true => quote!(#name.into()),
        false => quote!(#name),
    };
    parameters.iter().map(pass).collect()
}

fn default(Parameter { kind, optional, default, .. }: &Parameter) -> TokenStream {
    let value = match default.as_ref().expect("only parameters with a default are dropped") {
        Literal::Absent => return quote!(Default::default()),
        Literal::Bool(value) => quote!(#value),
        Literal::Int(value) => quote!(#value),
        Literal::Float(value) => quote!(#value),
        Literal::Text(value) => quote!(#value),
        Literal::Ints(values) => quote!(&[#(#values),*]),
        Literal::Variant(variant) => {
            let choices = if let Kind::Mode { name, .. } = kind { name.clone() } else { format!("{kind:?}") };
            let (choices, variant) = (format_ident!("{choices}"), format_ident!("{variant}"));
            quote!(#choices::#variant)
        }
    };
    let value = if *kind == Kind::Scalar { quote!(crate::Scalar::from(#value)) } else { value };
    if *optional { quote!(Some(#value)) } else { value }
}
