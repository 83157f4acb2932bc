//! Reading a signature from a C function's parameters, by the conventions that `src/api/mod.rs` states.

use heck::ToUpperCamelCase;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use tenon_schema::Literal;

use crate::api::Function;
use crate::signature::{Argument, Duration, Object, Outcome, Signature, Type};
use crate::text::{joined, marked_up};

const USUAL: &str = "Usual values: ";
const LONG: &str = "It may take long.";
const ONLY_C: &str = "In C ";
/// The lists of integers of a function that speaks of this may hold it.
const UNBATCHED: &str = "`TN_UNBATCHED`";

impl Function {
    /// `None` if the function takes something that only written code can pass.
    pub fn signature(&self) -> Option<Signature> {
        let (mut arguments, mut results) = (Vec::new(), Vec::new());
        let mut rest = &self.parameters[..];
        while let [(name, ty), following @ ..] = rest {
            let next = following.first().filter(|(_, ty)| ty == "i64").map_or("", |(name, _)| name);
            let optional = name.starts_with("maybe_");
            let is_list = next.ends_with("count") || next.ends_with("_length");
            if name == "grads" && ty == "*muttn_tensor" {
                // An array as long as another argument.
                return None;
            } else if let Some(written) = ty.strip_prefix("*mut") {
                results.push(outcome(written, optional, next == "capacity")?);
                rest = &rest[if next == "capacity" { 3 } else { 1 }..];
            } else if let Some(name) = self.name_of_own_flag().filter(|_| name == "flags") {
                let default = Some(Literal::Bool(false));
                arguments.push(Argument { name, ty: Type::Bool, optional: false, default, mode: None });
                rest = following;
            } else {
                let is_list = is_list && ty.starts_with("*const");
                let has_gaps = optional || ty == "*consti64" && self.documentation.contains(UNBATCHED);
                let kind = if is_list { list_type(ty, has_gaps)? } else { value_type(ty)? };
                let optional = !is_list && (optional || ty == "*consti64");
                let default = self.usual_value(name).or((kind == Type::Options).then_some(Literal::Absent));
                let name = name.trim_start_matches("maybe_").to_owned();
                arguments.push(Argument { name, ty: kind, optional, default, mode: None });
                rest = &rest[1 + usize::from(is_list)..];
            }
        }
        let fills_a_layer = results == [Outcome::Value(Type::Handle(Object("layer")))]
            && arguments.iter().any(|argument| argument.ty == Type::Options);
        Some(Signature {
            symbol: self.name.clone(),
            documentation: self.prose(),
            family: self.topic.clone(),
            arguments,
            results,
            returned: if self.returns == "tn_status" {
                None
            } else {
                Some(value_type(&self.returns).filter(|ty| *ty != Type::Flags)?)
            },
            duration: if fills_a_layer || self.documentation.contains(LONG) { Duration::Long } else { Duration::Brief },
        })
    }

    /// The documentation, in terms that every language has.
    fn prose(&self) -> String {
        let is_for_all = |line: &&str| !line.starts_with(USUAL) && !line.starts_with(ONLY_C) && *line != LONG;
        let text = joined(self.documentation.lines().filter(is_for_all), "\n");
        let text = text.trim_end().replace("NULL", "absent").replace(UNBATCHED, "An absent dimension");
        let text = match self.own_flag.as_ref().zip(self.name_of_own_flag()) {
            Some((constant, name)) => text.replace(&format!("the flag `{constant}`"), &format!("`{name}`")),
            None => text,
        };
        let text = marked_up(&text, str::to_owned, |code| self.without_c(code));
        assert!(!text.contains("`capacity`"), "{} must say what is only true of C in a line of its own", self.name);
        text
    }

    /// What the bindings say for a name in backquotes.
    fn without_c(&self, code: &str) -> String {
        if let Some(status) = code.strip_prefix("TN_ERR_") {
            let article = if status.starts_with(['A', 'I']) { "an" } else { "a" };
            return format!("{article} {} error", status.to_lowercase());
        } else if let Some(constant) = code.strip_prefix("TN_") {
            return format!("`{}`", constant.to_upper_camel_case().replace("Bf16", "BF16"));
        } else if !code.starts_with("tn_") {
            return format!("`{code}`");
        }
        match Object::owning(code) {
            (Some(owner), name) if Some(owner) != Object::owning(&self.name).0 => format!("`{}.{name}`", owner.class()),
            (_, name) => format!("`{name}`"),
        }
    }

    fn name_of_own_flag(&self) -> Option<String> {
        Some(self.own_flag.as_ref()?[self.name.len() + "_".len()..].to_lowercase())
    }

    fn usual_value(&self, name: &str) -> Option<Literal> {
        let line = self.documentation.lines().find_map(|line| line.strip_prefix(USUAL))?;
        let parser = Punctuated::<syn::MetaNameValue, syn::Token![,]>::parse_terminated;
        let values = parser.parse_str(line.trim_end_matches('.')).expect("usual values are `name = literal` pairs");
        let value = &values.iter().find(|pair| pair.path.is_ident(name))?.value;
        Some(Literal::parse(value).expect("a usual value is a literal"))
    }
}

fn object(ty: &str) -> Option<Object> {
    Object::ALL.into_iter().find(|object| ty.strip_prefix("tn_") == Some(object.0))
}

fn value_type(ty: &str) -> Option<Type> {
    Some(match ty {
        "i64" | "*consti64" => Type::Int,
        "u64" => Type::Natural,
        "u32" => Type::Flags,
        "f64" => Type::Float,
        "bool" => Type::Bool,
        "*constc_char" => Type::Text,
        "tn_scalar" | "*consttn_scalar" => Type::Scalar,
        "*consttn_options" => Type::Options,
        "tn_dtype" => Type::DType,
        "tn_device" => Type::Device,
        "tn_port" => Type::Port,
        _ => Type::Handle(object(ty)?),
    })
}

fn list_type(ty: &str, has_gaps: bool) -> Option<Type> {
    Some(match ty.strip_prefix("*const")? {
        "i64" if has_gaps => Type::BatchDims,
        "i64" => Type::Ints,
        "*constc_char" => Type::Texts,
        "tn_tensor" if has_gaps => Type::MaybeTensors,
        element => Type::Handles(object(element)?),
    })
}

fn outcome(written: &str, optional: bool, is_array: bool) -> Option<Outcome> {
    Some(match written {
        "c_char" => Outcome::Characters,
        "tn_tensor_list" => Outcome::Tensors,
        "tn_tensor" if optional => Outcome::MaybeTensor,
        _ if is_array => Outcome::Array(value_type(written)?),
        _ => Outcome::Value(value_type(written)?),
    })
}
