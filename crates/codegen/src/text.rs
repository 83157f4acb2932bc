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
