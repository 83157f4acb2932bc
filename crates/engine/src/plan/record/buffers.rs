//! The buffer that stands for each storage.

use std::collections::HashMap;
use std::sync::Arc;

use smallvec::smallvec;
use tenon_core::{DType, Layout, Nature, Result, Storage};
use tenon_cpu::strided;
use tenon_plan::{Buffer, BufferId, Origin, Source, Step, View};

use super::{Recording, Seen};
use crate::Tensor;

/// Constants up to the size of the widest number are shared, so that steps which use them can be seen to repeat.
const LARGEST_NUMBER: usize = 16;

/// A buffer that the body did not make.
pub(in crate::plan) struct Anchor {
    pub buffer: BufferId,
    /// Some tensor over its storage, with no history.
    pub tensor: Tensor,
    pub argument: Option<usize>,
}

#[derive(Default)]
pub(in crate::plan) struct Buffers {
    pub all: Vec<Buffer>,
    pub anchors: Vec<Anchor>,
    /// The storage of each made buffer that a rehearsal has touched.
    pub rehearsed: HashMap<BufferId, Storage>,
    /// Whether a buffer's elements follow from constants alone, and have been computed.
    is_known: Vec<bool>,
    by_birth: HashMap<u64, BufferId>,
    by_identity: HashMap<(usize, u32), BufferId>,
    numbers: HashMap<Vec<u8>, BufferId>,
}

impl Buffers {
    fn add(&mut self, storage: &Storage, source: Source) -> BufferId {
        self.is_known.push(!matches!(source, Source::Given { .. }));
        self.all.push(Buffer { bytes: storage.bytes(), device: storage.device(), source });
        self.all.len() - 1
    }

    pub(super) fn note_step(&mut self, step: &Step, is_rehearsed: bool) {
        let is_function = step.kernel.nature() != Nature::Stateful && !is_rehearsed;
        let is_known = is_function && step.reads().all(|view| self.is_known[view.buffer]);
        step.outputs.iter().for_each(|output| self.is_known[output.buffer] &= is_known);
    }
}

impl Recording {
    pub(in crate::plan) fn has_made(&self, storage: &Storage) -> bool {
        self.buffers.by_birth.contains_key(&storage.birth())
    }

    /// Whether every run of the body would find the same elements here.
    pub(in crate::plan) fn knows(&self, storage: &Storage) -> bool {
        self.buffers.by_birth.get(&storage.birth()).is_some_and(|&buffer| self.buffers.is_known[buffer])
    }

    pub(in crate::plan) fn note_allocation(&mut self, storage: &Storage) {
        let buffer = self.buffers.add(storage, Source::Made);
        self.buffers.by_birth.insert(storage.birth(), buffer);
    }

    /// `storage` is new, and the host has filled it.
    pub(in crate::plan) fn note_constant(&mut self, storage: &Storage) -> Result<()> {
        // SAFETY: nothing else knows the storage yet.
        let bytes = unsafe { std::slice::from_raw_parts(storage.data(), storage.bytes()) };
        let is_number = bytes.len() <= LARGEST_NUMBER;
        let buffer = match self.buffers.numbers.get(if is_number { bytes } else { &[] }).filter(|_| is_number) {
            Some(&known) => known,
            None => {
                let copy = Storage::allocate(bytes.len())?;
                // SAFETY: the copy is new, and as long.
                unsafe { copy.data().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
                self.buffers.add(storage, Source::Constant(copy))
            }
        };
        if is_number {
            self.buffers.numbers.insert(bytes.to_vec(), buffer);
        }
        self.buffers.by_birth.insert(storage.birth(), buffer);
        Ok(())
    }

    /// A constant that is written, or handed out, must be a fresh copy in each run.
    pub(in crate::plan) fn make_writable(&mut self, storage: &Storage, origin: &Origin) {
        let Some(&constant) = self.buffers.by_birth.get(&storage.birth()) else { return };
        if let Source::Constant(_) = self.buffers.all[constant].source {
            self.note_allocation(storage);
            let layout = Layout::new(&[storage.bytes() as i64], &[1], 0);
            let bytes = |buffer| View { buffer, dtype: DType::U8, layout: layout.clone() };
            self.steps.push(Step {
                kernel: Arc::new(strided::Copy),
                inputs: vec![Some(bytes(constant))],
                outputs: vec![bytes(self.buffers.all.len() - 1)],
                updates: false,
                origins: smallvec![origin.clone()],
            });
        }
    }

    pub(in crate::plan) fn view(&mut self, tensor: &Tensor, seen: Seen) -> View {
        let storage = tensor.storage();
        let buffer = match self.buffers.by_birth.get(&storage.birth()) {
            Some(&made) if self.is_rehearsing => {
                self.buffers.rehearsed.entry(made).or_insert_with(|| storage.clone());
                made
            }
            Some(&made) => made,
            None => self.outside(tensor, seen),
        };
        View { buffer, dtype: tensor.dtype(), layout: tensor.layout().clone() }
    }

    fn outside(&mut self, tensor: &Tensor, seen: Seen) -> BufferId {
        let storage = tensor.storage();
        let argument = seen.argument;
        if let Some(&known) = self.buffers.by_identity.get(&(storage.identity(), seen.mark)) {
            return known;
        }
        if argument.is_none() && storage.birth() >= self.first_birth {
            self.spoil_once(format!("it uses {tensor:?}, which another thread or context made meanwhile"));
        }
        let is_lasting = argument.is_none() && !storage.host_has_address();
        let buffer = self.buffers.add(storage, Source::Given { is_lasting });
        self.buffers.by_identity.insert((storage.identity(), seen.mark), buffer);
        self.buffers.anchors.push(Anchor { buffer, tensor: tensor.bare(), argument });
        buffer
    }
}
