//! What a container, an object or a module holds, and under which keys.

use std::collections::HashSet;

use super::key::Key;
use crate::pickle::{Call, Container, Object, Pickle, Value};

/// Why a value is held. Whatever lies under it has at least the same role.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// An item of a list or a dictionary.
    Content,
    /// A part of an object. Objects may be large and tangled, so only the ways that lead to a tensor are followed.
    Attribute,
    /// An attribute that may repeat what has a better name, as an LSTM lists its weights again. Only what is new counts.
    Extra,
    /// Not loaded, for this reason.
    Unwanted(&'static str),
}

pub struct Member {
    /// None for a value that adds nothing to the name.
    pub key: Option<Key>,
    pub value: Value,
    pub role: Role,
}

pub struct Members<'a> {
    pickle: &'a Pickle,
    /// Only those that could be or hold a tensor.
    pub found: Vec<Member>,
    pub examined: usize,
}

impl<'a> Members<'a> {
    pub fn of(pickle: &'a Pickle, container: &Container) -> Self {
        let mut members = Members { pickle, found: Vec::new(), examined: 0 };
        members.add_items(&container.items, Role::Content);
        members.add_entries(&container.entries, Role::Content);
        let class = container.call.and_then(|call| pickle.global(call.callable)).unwrap_or_default();
        match container.state {
            Some(state) if pickle.entry(state, "_modules").is_some() => members.add_module(state),
            Some(state) if class.starts_with("__torch__.") && is_dictionary(pickle, state) => {
                members.add_script_module(state);
            }
            Some(state) => members.add_state(state, members.role_of_next_part()),
            None => {}
        }
        if let Some(call) = container.call {
            members.add_arguments(class, call);
        }
        members
    }

    /// For the `state` that Python code has attached to a tensor.
    pub fn of_tensor(pickle: &'a Pickle, state: Value) -> Self {
        let mut members = Members { pickle, found: Vec::new(), examined: 0 };
        members.add_state(state, Role::Extra);
        members
    }

    /// Some classes keep the same values as entries, as attributes and as arguments.
    fn role_of_next_part(&self) -> Role {
        if self.found.is_empty() { Role::Attribute } else { Role::Extra }
    }

    fn add(&mut self, key: Option<Key>, value: Value, role: Role) {
        self.examined += 1;
        if let Some(Object::Container(_) | Object::Persistent(_)) = self.pickle.object(value) {
            self.found.push(Member { key, value, role });
        }
    }

    fn add_items(&mut self, items: &[Value], role: Role) {
        for (position, &item) in items.iter().enumerate() {
            self.add(Some(Key { value: Value::Int(position as i64), position }), item, role);
        }
    }

    fn add_entries(&mut self, entries: &[(Value, Value)], role: Role) {
        self.add_chosen(entries, |_, _| Some(role));
    }

    fn add_chosen(&mut self, entries: &[(Value, Value)], role_of: impl Fn(Option<&str>, Value) -> Option<Role>) {
        for (position, &(key, value)) in entries.iter().enumerate() {
            match role_of(self.pickle.text(key), value) {
                Some(role) => self.add(Some(Key { value: key, position }), value, role),
                None => self.examined += 1,
            }
        }
    }

    /// Python 2 gave an ordered dictionary its entries as a list of pairs.
    fn pairs_of(&mut self, class: &str, arguments: &[Value]) -> Vec<(Value, Value)> {
        let ("collections.OrderedDict", &[pairs]) = (class, arguments) else { return Vec::new() };
        let pickle = self.pickle;
        let pairs = self.pickle.items(pairs);
        self.examined += pairs.len();
        pairs.iter().filter_map(|&pair| pickle.items(pair).first_chunk().map(|&[key, item]| (key, item))).collect()
    }

    fn add_arguments(&mut self, class: &str, call: Call) {
        let pickle = self.pickle;
        let role = self.role_of_next_part();
        let arguments = pickle.items(call.arguments);
        let pairs = self.pairs_of(class, arguments);
        match arguments {
            _ if !pairs.is_empty() => self.add_entries(&pairs, Role::Content),
            &[state, ..] if class.starts_with("torch.fx.graph_module.reduce_") => self.add_module(state),
            // A collection is made from a plain one, and so is every list and dictionary of libtorch's.
            &[contents] | &[contents, _] if !call.is_new && is_collection(class) => self.add(None, contents, role),
            _ => self.add_items(arguments, role),
        }
        self.add_entries(pickle.entries(call.keywords), role);
    }

    fn add_state(&mut self, state: Value, role: Role) {
        let pickle = self.pickle;
        self.examined += pickle.entries(state).len();
        match *pickle.items(state) {
            // An object with slots has those in a dictionary of their own.
            [others, slots]
                if is_dictionary(pickle, slots) && (others == Value::None || is_dictionary(pickle, others)) =>
            {
                self.add_entries(pickle.entries(others), role);
                self.add_entries(pickle.entries(slots), role);
            }
            _ => self.add(None, state, role),
        }
    }

    /// Gives the names of `state_dict()`, in its order.
    fn add_module(&mut self, state: Value) {
        const TABLES: [&str; 3] = ["_parameters", "_buffers", "_modules"];
        const TRANSIENT: Role = Role::Unwanted("the module marks this buffer as not persistent");
        let pickle = self.pickle;
        let transient = self.texts_of_set(pickle.entry(state, "_non_persistent_buffers_set").unwrap_or(Value::None));
        let is_transient = |table, name: &str| table == "_buffers" && transient.contains(name);
        for table in TABLES {
            let Some(dictionary) = pickle.entry(state, table) else { continue };
            let mut entries = pickle.call(dictionary).map_or(Vec::new(), |(class, pairs)| self.pairs_of(class, pairs));
            entries.extend(pickle.entries(dictionary));
            self.add_chosen(&entries, |name, _| match name {
                Some(name) if is_transient(table, name) => Some(TRANSIENT),
                _ => Some(Role::Attribute),
            });
        }
        let is_table = |name: Option<&str>| name.is_some_and(|name| TABLES.contains(&name));
        self.add_chosen(pickle.entries(state), |name, _| (!is_table(name)).then_some(Role::Extra));
    }

    /// TorchScript keeps tensors and inner modules among the other attributes.
    fn add_script_module(&mut self, state: Value) {
        let pickle = self.pickle;
        let is_own = |value| pickle.call(value).is_some_and(|(class, _)| !is_collection(class));
        self.add_chosen(pickle.entries(state), |_, value| is_own(value).then_some(Role::Attribute));
        self.add_chosen(pickle.entries(state), |_, value| (!is_own(value)).then_some(Role::Extra));
    }

    fn texts_of_set(&mut self, set: Value) -> HashSet<&'a str> {
        let pickle = self.pickle;
        // Before protocol 4 a set is made from a list.
        let items = if let Some((_, &[list])) = pickle.call(set) { pickle.items(list) } else { pickle.items(set) };
        self.examined += items.len();
        items.iter().filter_map(|&item| pickle.text(item)).collect()
    }
}

fn is_dictionary(pickle: &Pickle, value: Value) -> bool {
    pickle.container(value).is_some_and(|container| container.call.is_none() && container.items.is_empty())
}

fn is_collection(class: &str) -> bool {
    let modules = ["builtins.", "__builtin__.", "collections.", "torch.jit._pickle.", "torch.return_types."];
    modules.iter().any(|module| class.starts_with(module))
}
