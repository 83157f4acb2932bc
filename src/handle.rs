//! What handles stand for, and who releases them.

use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

use parking_lot::Mutex;
use tenon_core::{Error, Result, error, memory};
use tenon_engine::context::{self, Context};
use tenon_engine::{Generator, Tensor};
use tenon_nn::{Layer, Loader, Optimizer};

use crate::api::map::SharedMap;
use crate::api::types::*;
use crate::function::Function;
use crate::model::SharedModel;
use crate::table::{Table, Vacancy, kind_of};

static TABLE: Table<Entry> = Table::new();

pub enum Entry {
    Tensor(Tensor),
    /// A tensor that has been retained. A change of shape through one of its handles shows through the others.
    Retained(Arc<Mutex<Tensor>>),
    /// Boxed, so that an entry is two words and travels in registers.
    Other(Box<Arc<dyn Any + Send + Sync>>),
}

/// The opaque type that one kind of handle points to.
pub trait Kind: Sized {
    const NUMBER: u64;
    /// What a call gets for such a handle.
    type Object;

    fn entry(object: Self::Object) -> Entry;
    fn object(entry: &Entry) -> Option<Self::Object>;
}

impl Kind for tn_tensor_s {
    const NUMBER: u64 = 1;
    type Object = Tensor;

    #[inline]
    fn entry(tensor: Tensor) -> Entry {
        Entry::Tensor(tensor)
    }

    #[inline]
    fn object(entry: &Entry) -> Option<Tensor> {
        match entry {
            Entry::Tensor(tensor) => Some(tensor.clone()),
            Entry::Retained(shared) => Some(current(shared)),
            Entry::Other(_) => None,
        }
    }
}

#[inline(never)]
fn current(shared: &Mutex<Tensor>) -> Tensor {
    shared.lock().clone()
}

macro_rules! kinds {
    ($($number:literal $noun:literal: $opaque:ty => $object:ty,)+) => {
        $(impl Kind for $opaque {
            const NUMBER: u64 = $number;
            type Object = Arc<$object>;

            fn entry(object: Self::Object) -> Entry {
                Entry::Other(Box::new(object))
            }

            fn object(entry: &Entry) -> Option<Self::Object> {
                let Entry::Other(object) = entry else { return None };
                Arc::clone(object).downcast().ok()
            }
        })+

        fn noun(kind: u64) -> Option<&'static str> {
            match kind {
                tn_tensor_s::NUMBER => Some("tensor"),
                $($number => Some($noun),)+
                _ => None,
            }
        }
    };
}

kinds! {
    2 "tensor list": tn_tensor_list_s => Vec<Tensor>,
    3 "generator": tn_generator_s => Generator,
    4 "tensor map": tn_tensor_map_s => SharedMap,
    5 "function": tn_function_s => Function,
    6 "layer": tn_layer_s => Layer,
    7 "optimizer": tn_optimizer_s => Optimizer,
    8 "context": tn_context_s => Mutex<Context>,
    9 "model": tn_model_s => SharedModel,
    10 "loader": tn_loader_s => Loader,
}

/// Vacancies that this thread made, so that making and releasing a handle takes no shared lock.
struct Nearby(Vec<Vacancy>);

const MOST_NEARBY: usize = 256;

thread_local! {
    static NEARBY: RefCell<Nearby> = const { RefCell::new(Nearby(Vec::new())) };
}

impl Drop for Nearby {
    fn drop(&mut self) {
        TABLE.give_back(self.0.drain(..));
    }
}

/// A new handle, which belongs to the innermost open scope if there is one.
#[inline]
pub fn create<K: Kind>(object: K::Object) -> Result<*mut K> {
    insert(K::NUMBER, K::entry(object)).map(|key| std::ptr::without_provenance_mut(key as usize))
}

fn insert(kind: u64, entry: Entry) -> Result<u64> {
    let nearby = NEARBY.try_with(|nearby| nearby.borrow_mut().0.pop()).ok().flatten();
    let key = TABLE.fill(nearby.map_or_else(fetch_vacancy, Ok)?, kind, entry);
    if context::in_scope() {
        add_to_scope(key).inspect_err(|_| _ = release_key(key))?;
    }
    Ok(key)
}

/// One vacancy from the table, and more for later.
#[cold]
fn fetch_vacancy() -> Result<Vacancy> {
    memory::check_reserve()?;
    let fetch = |Nearby(vacancies): &mut Nearby| {
        TABLE.lend(MOST_NEARBY / 2, vacancies);
        vacancies.pop()
    };
    NEARBY.try_with(|nearby| fetch(&mut nearby.borrow_mut())).ok().flatten().map_or_else(|| TABLE.vacancy(), Ok)
}

#[inline(never)]
fn add_to_scope(key: u64) -> Result<()> {
    context::with_scopes(|scopes| scopes.last_mut().map(|scope| adopt(scope, key))).flatten().unwrap_or(Ok(()))
}

/// Runs `body` in a scope of its own. Scopes that it leaves open end with that one.
pub fn scoped<R>(body: impl FnOnce() -> R) -> R {
    let depth = context::with_scopes(|scopes| {
        scopes.push(Vec::new());
        scopes.len() - 1
    });
    let result = body();
    let ended = context::with_scopes(|scopes| scopes.split_off(depth.unwrap_or(0).min(scopes.len())));
    ended.into_iter().flatten().flatten().rev().for_each(|key| _ = release_key(key));
    result
}

/// Adds a handle to a scope, forgetting released ones before the scope would grow.
pub fn adopt(scope: &mut Vec<u64>, key: u64) -> Result<()> {
    if scope.len() == scope.capacity() {
        scope.retain(|&key| is_live(key));
        let held = scope.len();
        scope.try_reserve(held).map_err(|_| error!(Memory, "cannot allocate room for a scope of {held} handles"))?;
    }
    scope.push(key);
    Ok(())
}

pub fn is_live(key: u64) -> bool {
    TABLE.with(key, |_| ()).is_some()
}

pub fn live_count() -> usize {
    TABLE.count()
}

#[inline]
fn with_entry<K: Kind, R>(handle: *mut K, label: &str, body: impl FnOnce(&mut Entry) -> Option<R>) -> Result<R> {
    let key = handle.addr() as u64;
    let found = if kind_of(key) == K::NUMBER { TABLE.with(key, body).flatten() } else { None };
    found.ok_or_else(|| refusal(key, K::NUMBER, label))
}

#[cold]
fn refusal(key: u64, wanted: u64, label: &str) -> Error {
    let wanted_noun = noun(wanted).unwrap_or_default();
    match noun(kind_of(key)) {
        _ if key == 0 => error!(Argument, "{label} is NULL"),
        Some(_) if kind_of(key) == wanted => error!(Handle, "{label} is a {wanted_noun} handle that has been released"),
        Some(noun) => error!(Handle, "{label} is a handle of the kind {noun}, not {wanted_noun}"),
        None => error!(Handle, "{label}, {key:#x}, is not a handle"),
    }
}

/// A reference to the object, which outlasts any release of the handle. Messages call the handle `label`.
#[inline]
pub fn get<K: Kind>(handle: *mut K, label: &str) -> Result<K::Object> {
    with_entry(handle, label, |entry| K::object(entry))
}

/// Asks a brief `question` of a tensor, without taking a reference to it.
#[inline]
pub fn ask<R>(handle: tn_tensor, question: impl FnOnce(&Tensor) -> R) -> Result<R> {
    with_entry(handle, "tensor", |entry| match entry {
        Entry::Tensor(tensor) => Some(question(tensor)),
        Entry::Retained(shared) => Some(question(&shared.lock())),
        Entry::Other(_) => None,
    })
}

/// A second handle to the same tensor.
pub fn retain_tensor(handle: tn_tensor, label: &str) -> Result<tn_tensor> {
    let shared = with_entry(handle, label, |entry| {
        if let Entry::Tensor(tensor) = entry {
            *entry = Entry::Retained(Arc::new(Mutex::new(tensor.clone())));
        }
        if let Entry::Retained(shared) = entry { Some(shared.clone()) } else { None }
    })?;
    insert(tn_tensor_s::NUMBER, Entry::Retained(shared)).map(|key| std::ptr::without_provenance_mut(key as usize))
}

/// Points a handle at `tensor`, unless another thread has released it.
pub fn rebind(handle: tn_tensor, mut tensor: Tensor) {
    // The old tensor is dropped outside the lock, since that may run the host's deleter.
    TABLE.with(handle.addr() as u64, |entry| match entry {
        Entry::Tensor(old) => std::mem::swap(old, &mut tensor),
        Entry::Retained(shared) => std::mem::swap(&mut *shared.lock(), &mut tensor),
        Entry::Other(_) => {}
    });
}

#[inline]
pub fn release<K: Kind>(handle: *mut K, label: &str) -> Result<()> {
    let key = handle.addr() as u64;
    if key == 0 || kind_of(key) == K::NUMBER && release_key(key) { Ok(()) } else { Err(refusal(key, K::NUMBER, label)) }
}

/// Releases a handle of any kind, and tells whether it was live.
pub fn release_key(key: u64) -> bool {
    let Some((_entry, mut vacancy)) = TABLE.take(key) else { return false };
    _ = NEARBY.try_with(|nearby| {
        let Nearby(vacancies) = &mut *nearby.borrow_mut();
        if vacancies.len() < vacancies.capacity()
            && let Some(vacancy) = vacancy.take()
        {
            vacancies.push(vacancy);
        }
    });
    if let Some(vacancy) = vacancy {
        hand_back(vacancy);
    }
    true
}

/// Gives a vacancy to the table, and makes room nearby for the next ones.
#[cold]
fn hand_back(vacancy: Vacancy) {
    TABLE.give_back([vacancy]);
    _ = NEARBY.try_with(|nearby| {
        let Nearby(vacancies) = &mut *nearby.borrow_mut();
        TABLE.give_back(vacancies.drain(..vacancies.len() / 2));
        vacancies.reserve_exact(MOST_NEARBY - vacancies.len());
    });
}
