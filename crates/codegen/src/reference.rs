//! `docs/reference.html`: one page that shows each operator and function in every language.

use html_escape::encode_text;
use tenon_schema::{Form, Library, Operator, Outcome, Parameter, spelling};

use crate::api::Api;
use crate::output::{NOTICE, Output};
use crate::signature::{Object, Signature};
use crate::text::{joined, list, marked_up};
use crate::{Result, cpp, haskell, ocaml};

struct Entry {
    anchor: String,
    name: String,
    /// PyTorch's name for the overload, with its dot.
    overload: String,
    family: String,
    documentation: String,
    /// Each language with its declaration.
    declarations: Vec<(&'static str, String)>,
}

/// `prototypes` are the declarations in the C headers.
pub fn write(library: &Library, api: &Api, prototypes: &str, output: &Output) -> Result<()> {
    let operators = library.operators.iter().map(|operator| Entry::of_operator(library, operator, prototypes));
    let members = Object::ALL.into_iter().map(Some).chain([None]).flat_map(|owner| api.members(owner));
    let entries: Vec<_> =
        operators.chain(members.map(|member| Entry::of_member(library, member, prototypes))).collect();

    let mut families: Vec<_> = entries.iter().map(|entry| format!("<option>{}</option>", entry.family)).collect();
    families.sort();
    families.dedup();
    let page = include_str!("../templates/reference.html").replace("@NOTICE@", NOTICE);
    let page = page.replace("@FAMILIES@", &families.concat());
    let sections: String = entries.iter().map(Entry::html).collect();
    output.write("docs/reference.html", &page.replace("@ENTRIES@\n", &sections))
}

fn prototype(prototypes: &str, symbol: &str) -> String {
    let is_its_line = |line: &&str| {
        let head = line.split_once('(').filter(|_| !line.starts_with("//"));
        head.is_some_and(|(head, _)| head.rsplit([' ', '*']).next() == Some(symbol))
    };
    prototypes.lines().find(is_its_line).expect("every symbol is in a header").to_owned()
}

impl Entry {
    fn of_operator(library: &Library, operator: &Operator, prototypes: &str) -> Entry {
        let symbols = operator.symbols();
        let c = prototype(prototypes, &symbols[0].name);
        let others = joined(symbols[1..].iter().map(|symbol| &symbol.name), " ");
        Entry {
            anchor: operator.function.to_string(),
            name: operator.name.clone(),
            overload: if operator.overload.is_empty() { String::new() } else { format!(".{}", operator.overload) },
            family: operator.family.clone(),
            documentation: Signature::of_symbol(library, operator, &symbols[0]).documentation,
            declarations: vec![
                ("C", if others.is_empty() { c } else { format!("{c}\n// also {others}") }),
                ("C++", cpp::synopsis(library, operator)),
                ("Haskell", haskell::synopsis(library, operator)),
                ("OCaml", ocaml::synopsis(library, operator)),
                ("Rust", rust(operator)),
            ],
        }
    }

    fn of_member(library: &Library, member: Signature, prototypes: &str) -> Entry {
        Entry {
            declarations: vec![
                ("C", prototype(prototypes, &member.symbol)),
                ("C++", cpp::member_synopsis(&member)),
                ("Haskell", haskell::member_synopsis(&member)),
                ("OCaml", ocaml::member_synopsis(library, &member)),
            ],
            name: member.symbol["tn_".len()..].to_owned(),
            anchor: member.symbol,
            overload: String::new(),
            family: member.family,
            documentation: member.documentation,
        }
    }

    fn html(&self) -> String {
        let Entry { anchor, name, overload, family, documentation, declarations } = self;
        let prose = |text: &str| text.replace('\n', " ");
        let summary = marked_up(&encode_text(documentation), prose, |code| format!("<code>{code}</code>"));
        let row = |(language, code): &(&str, String)| {
            format!("<dt>{language}<dd><pre>{}</pre>", encode_text(code).replace('\n', "&#10;"))
        };
        let rows: String = declarations.iter().map(row).collect();
        let title = format!("<h2><a href=\"#{anchor}\">{name}</a><span>{overload}</span><small>{family}</small></h2>");
        let attributes = format!("id=\"{anchor}\" data-name=\"{name}\" data-family=\"{family}\"");
        format!("<section {attributes}>{title}<p>{summary}</p><dl>{rows}</dl></section>\n")
    }
}

fn rust(operator: &Operator) -> String {
    let results = list(operator.returns.iter().map(|result| match result.outcome {
        Outcome::Tensor => "Tensor",
        Outcome::OptionalTensor => "Option<Tensor>",
        Outcome::Tensors => "Vec<Tensor>",
        Outcome::Bool => "bool",
    }));
    let results = if operator.returns.len() == 1 { results } else { format!("({results})") };
    let declare = |name: String, parameters: &[Parameter]| {
        let parameters = parameters
            .iter()
            .map(|Parameter { name, ty, .. }| format!("{name}: {}", spelling(ty).replace("&mut", "&mut ")));
        format!("fn {name}({}) -> Result<{results}>", list(parameters))
    };
    let all = &operator.parameters;
    let required = Operator::required(&operator.parameters);
    let short = (required < all.len()).then(|| declare(operator.function.to_string(), &all[..required]));
    joined(short.into_iter().chain([declare(operator.full_function(Form::Plain).to_string(), all)]), "\n")
}
