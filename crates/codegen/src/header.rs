//! The C headers: one for each topic and each family of operators, and `tenon.h`, which includes them all.

use std::path::Path;

use cbindgen::{Builder, Config, DocumentationStyle, Language, Style};
use tenon_schema::{Library, shims};

use crate::Result;
use crate::api::Api;
use crate::output::{NOTICE, Output};

/// Gives all the declarations that it wrote.
pub fn write(library: &Library, api: &Api, output: &Output) -> Result<String> {
    let mut written = String::new();
    let mut headers = vec!["tenon/literals.h".to_owned()];
    output.write("include/tenon/literals.h", &format!("// {NOTICE}\n{}", include_str!("../templates/literals.h")))?;
    let mut add = |name: String, source: &Path, summary: &str, types: &[String]| {
        let text = declarations(&name, source, summary, types)?;
        output.write(&format!("include/{name}"), &text)?;
        written += &text;
        headers.push(name);
        Result::Ok(())
    };
    for topic in &api.topics {
        add(format!("tenon/{}.h", topic.name), &topic.path, &topic.documentation, &topic.types)?;
    }
    for family in library.families() {
        let source = tempfile::Builder::new().suffix(".rs").tempfile()?;
        std::fs::write(&source, shims::source(library, family))?;
        add(format!("tenon/ops/{family}.h"), source.path(), &format!("The operators of the family `{family}`."), &[])?;
    }
    let includes: String = headers.iter().map(|header| format!("#include \"{header}\"\n")).collect();
    let text = include_str!("../templates/tenon.h").replace("@INCLUDES@\n", &includes);
    output.write("include/tenon.h", &format!("// {NOTICE}\n{text}"))?;
    Ok(written)
}

fn declarations(name: &str, source: &Path, summary: &str, types: &[String]) -> Result<String> {
    let summary: String = summary.lines().map(|line| format!("\n// {line}").trim_end().to_owned()).collect();
    let mut config = Config { language: Language::C, ..Config::default() };
    config.header = Some(format!("// {NOTICE}\n//{summary}"));
    config.include_guard = Some(name.replace(['/', '.'], "_").to_uppercase());
    config.no_includes = true;
    match name {
        "tenon/types.h" => config.sys_includes = ["stdbool.h", "stddef.h", "stdint.h"].map(String::from).into(),
        _ => config.includes = vec![format!("{}types.h", "../".repeat(name.matches('/').count() - 1))],
    }
    config.export.include = types.to_vec();
    config.cpp_compat = true;
    config.usize_is_size_t = true;
    config.style = Style::Both;
    config.documentation_style = DocumentationStyle::Cxx;
    config.function.args = cbindgen::Layout::Horizontal;
    let mut text = Vec::new();
    Builder::new().with_config(config).with_src(source).generate()?.write(&mut text);
    Ok(String::from_utf8(text)?)
}
