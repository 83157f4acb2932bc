//! `docs/reference.html`: one page that shows each operator in every language.

use html_escape::encode_text;
use tenon_schema::{Form, Library, Operator, Outcome, Parameter, spelling};

use crate::output::{NOTICE, Output};
use crate::signature::Signature;
use crate::text::{joined, list, marked_up};
use crate::{Result, cpp, haskell, ocaml};

/// `prototypes` are the declarations in the C headers.
pub fn write(library: &Library, prototypes: &str, output: &Output) -> Result<()> {
    let entries: String = library.operators.iter().map(|operator| entry(library, operator, prototypes)).collect();
    let families: String = library.families().into_iter().map(|family| format!("<option>{family}</option>")).collect();
    let page = include_str!("../templates/reference.html").replace("@NOTICE@", NOTICE).replace("@FAMILIES@", &families);
    output.write("docs/reference.html", &page.replace("@ENTRIES@\n", &entries))
}

fn entry(library: &Library, operator: &Operator, prototypes: &str) -> String {
    let Operator { name, overload, family, function, .. } = operator;
    let symbols = operator.symbols();
    let documentation = Signature::of_symbol(library, operator, &symbols[0]).documentation;
    let summary = marked_up(
        &encode_text(&documentation),
        |prose| prose.replace('\n', " "),
        |code| format!("<code>{code}</code>"),
    );
    let start = format!("tn_status {}(", symbols[0].name);
    let c = prototypes.lines().find(|line| line.starts_with(&start)).expect("every symbol is in a header");
    let others = joined(symbols[1..].iter().map(|symbol| &symbol.name), " ");
    let languages = [
        ("C", if others.is_empty() { c.to_owned() } else { format!("{c}\n// also {others}") }),
        ("C++", cpp::synopsis(library, operator)),
        ("Haskell", haskell::synopsis(library, operator)),
        ("OCaml", ocaml::synopsis(library, operator)),
        ("Rust", rust(operator)),
    ];
    let row = |(language, code): (&str, String)| {
        format!("<dt>{language}<dd><pre>{}</pre>", encode_text(&code).replace('\n', "&#10;"))
    };
    let (rows, dot): (String, _) = (languages.map(row).concat(), if overload.is_empty() { "" } else { "." });
    let title =
        format!("<h2><a href=\"#{function}\">{name}</a><span>{dot}{overload}</span><small>{family}</small></h2>");
    format!(
        "<section id=\"{function}\" data-name=\"{name}\" data-family=\"{family}\">{title}<p>{summary}</p><dl>{rows}</dl></section>\n"
    )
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
