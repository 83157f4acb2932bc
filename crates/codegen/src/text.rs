//! Small helpers for writing source text.

/// The items with commas between them.
pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    joined(items, ", ")
}

pub fn joined(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Each line of `text` after `prefix`.
pub fn prefixed(prefix: &str, text: &str) -> String {
    text.lines().map(|line| format!("{prefix}{line}").trim_end().to_owned() + "\n").collect()
}

/// `text` with `prose` applied outside backquotes and `code` inside them.
pub fn marked_up(text: &str, prose: impl Fn(&str) -> String, code: impl Fn(&str) -> String) -> String {
    text.split('`').enumerate().map(|(index, part)| if index % 2 == 0 { prose(part) } else { code(part) }).collect()
}

/// What a section of the manual is called, for a family of operators or a header.
pub fn heading(family: &str) -> String {
    let title = match family {
        "assemble" => "Joining, padding and repeating",
        "autograd" => "Gradients",
        "context" => "Modes",
        "conv" => "Convolution, pooling and resizing",
        "create" => "Making and converting tensors",
        "fft" => "Fourier transforms",
        "function" => "Custom gradients",
        "generator" => "Seeds",
        "index" => "Indexing, sorting and searching",
        "init" => "Initial weights",
        "linalg" => "Linear algebra",
        "matmul" => "Products",
        "nn" => "Neural networks",
        "onnx" => "ONNX's forms",
        "optimizer" => "Clipping gradients",
        "plan" => "Plans",
        "random" => "Random numbers",
        "reduce" => "Reductions",
        "runtime" => "Threads, memory and devices",
        "trace" => "Tracing",
        "vendor" => "Forms that PyTorch names after a vendor",
        "view" => "Views",
        other => return other[..1].to_uppercase() + &other[1..],
    };
    title.to_owned()
}
