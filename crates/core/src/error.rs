//! The one error type.

use std::fmt;

/// The result of anything in Tenon that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. The numbers are the C ABI's status codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A missing value, an unknown mode, or a parameter out of range.
    Argument = 1,
    /// A released, forged or wrong-kind handle.
    Handle = 2,
    /// Shapes or ranks that do not fit.
    Shape = 3,
    /// A dtype that the operator has no meaning for.
    DType = 4,
    /// An index or dimension out of range.
    Index = 5,
    /// Singular, not positive definite, no convergence, or integer division by zero.
    Numeric = 6,
    /// A saved tensor was overwritten, or a freed graph was used again.
    Autograd = 7,
    /// An allocation failed.
    Memory = 8,
    /// The operating system refused.
    Io = 9,
    /// A file is damaged or of an unsupported kind.
    Format = 10,
    /// No such device, or mixed devices.
    Device = 11,
    /// Past a documented limit.
    Limit = 12,
    /// The caller's callback failed.
    Callback = 13,
    /// A bug in Tenon.
    Internal = 99,
}

/// A failure: its kind, the operator that the caller invoked, and a message with the offending values.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    operator: Option<&'static str>,
    message: String,
}

impl Error {
    /// An error that names no operator yet.
    #[cold]
    #[inline(never)]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, operator: None, message: message.to_string() }))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Says what the failure concerns, such as a file or an entry in it.
    #[must_use]
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    /// Adds where the failure happened, in brackets.
    #[must_use]
    #[doc(hidden)]
    pub fn with_note(mut self, note: impl fmt::Display) -> Self {
        self.0.message = format!("{} ({note})", self.0.message);
        self
    }

    /// Names the operator that failed, in place of any inner one that it was built from.
    #[must_use]
    pub fn in_operator(mut self, operator: &'static str) -> Self {
        self.0.operator = Some(operator);
        self
    }

    /// Names the operator that failed, unless one is named already.
    #[must_use]
    pub fn or_in_operator(mut self, operator: &'static str) -> Self {
        self.0.operator.get_or_insert(operator);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(operator) = self.0.operator {
            write!(f, "{operator}: ")?;
        }
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

/// Builds an [`Error`]: `error!(Shape, "sizes {a} and {b} differ")`.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)+))
    };
}

/// Returns an [`error!`].
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::error!($($error)+))
    };
}

/// Returns an [`error!`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        match $condition {
            true => {}
            false => $crate::bail!($($error)+),
        }
    };
}
