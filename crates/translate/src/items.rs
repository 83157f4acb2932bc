//! Functions and constants, each translated once into a piece of C++.

use std::collections::{BTreeSet, HashMap};

use syn::{Expr, Item, ItemStatic};

use crate::body::Body;
use crate::declaration::{self, Arm};
use crate::failure::{Failure, Result};
use crate::modules::{Meaning, Module, Modules};
use crate::prelude;

/// Indices of pieces. Each piece comes after those that it uses.
pub type Pieces = BTreeSet<usize>;

pub struct Items<'a> {
    pub modules: &'a Modules,
    pieces: Vec<String>,
    /// By name in C++, all the pieces that an item needs, or `None` while it is being translated.
    translated: HashMap<String, Option<Pieces>>,
    range: Option<Pieces>,
}

pub struct Function {
    /// Where `tenon-cpu` exports it.
    pub path: String,
    pub name: String,
    pub arms: Vec<TranslatedArm>,
}

pub struct TranslatedArm {
    pub name: String,
    pub arm: Arm,
    pub pieces: Pieces,
}

impl<'a> Items<'a> {
    pub fn new(modules: &'a Modules) -> Items<'a> {
        Items { modules, pieces: vec![prelude::BASICS.into()], translated: HashMap::new(), range: None }
    }

    pub fn pieces(&self) -> &[String] {
        &self.pieces
    }

    pub fn function(&mut self, module: &'a Module, item: &ItemStatic) -> Result<Function> {
        let arms = match &*item.expr {
            Expr::Macro(declaration) => declaration::arms(&declaration.mac),
            other => Err(syn::Error::new_spanned(other, "a function is declared by `function!` or `formula!`")),
        };
        let namespace = namespace(module);
        let mut translated = Vec::new();
        for (index, arm) in arms.map_err(|error| Failure::at(&module.file, error))?.into_iter().enumerate() {
            let name = format!("{}_{index}", item.ident);
            let pieces = self.add(module, |body| body.arm(&name, &arm))?;
            translated.push(TranslatedArm { name: format!("{namespace}::{name}"), arm, pieces });
        }
        let path = format!("tenon_cpu::{}::{}", module.path[0], item.ident);
        Ok(Function { path, name: item.ident.to_string(), arms: translated })
    }

    /// The name in C++ of a function or a constant, and what defines it. `None` if it leads back to itself, which
    /// would leave the size of a thread's stack unknown.
    pub fn value(&mut self, module: &'a Module, item: &Item) -> Result<Option<(String, Pieces)>> {
        let own = match item {
            Item::Fn(function) => function.sig.ident.to_string(),
            Item::Const(constant) => constant.ident.to_string(),
            _ => unreachable!("a value is a function or a constant"),
        };
        let (namespace, name) = (namespace(module), format!("{}::{own}", namespace(module)));
        if prelude::defines(&namespace, &own) {
            return Ok(Some((name, Pieces::new())));
        }
        if !self.translated.contains_key(&name) {
            self.translated.insert(name.clone(), None);
            let pieces = self.add(module, |body| body.item(item))?;
            self.translated.insert(name.clone(), Some(pieces));
        }
        Ok(self.translated[&name].clone().map(|pieces| (name, pieces)))
    }

    /// What defines `Guarded` and `Unbounded`.
    pub fn range(&mut self) -> Result<Pieces> {
        if let Some(pieces) = &self.range {
            return Ok(pieces.clone());
        }
        let root = self.modules.root();
        let mut pieces = Pieces::new();
        for path in prelude::RANGE_USES {
            let missing = || Failure::about(&root.file, format!("the prelude of the CUDA kernels needs `{path}`"));
            let parts = Vec::from_iter(path.split("::").map(String::from));
            let Some(Meaning::Value(module, item)) = self.modules.value(root, &parts)? else { return Err(missing()) };
            pieces.extend(self.value(module, item)?.ok_or_else(missing)?.1);
        }
        pieces.insert(self.push(prelude::RANGE.into()));
        Ok(self.range.insert(pieces).clone())
    }

    fn add(&mut self, module: &'a Module, write: impl FnOnce(&mut Body<'_, 'a>) -> Result<String>) -> Result<Pieces> {
        let mut body = Body::new(self, module);
        let text = write(&mut body)?;
        let mut pieces = body.uses;
        pieces.extend([0, self.push(format!("namespace {} {{\n{text}}}\n", namespace(module)))]);
        Ok(pieces)
    }

    fn push(&mut self, piece: String) -> usize {
        self.pieces.push(piece);
        self.pieces.len() - 1
    }
}

fn namespace(module: &Module) -> String {
    module.path.join("_")
}
