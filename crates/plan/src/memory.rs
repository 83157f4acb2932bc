//! Where the buffers of a run lie, and for how long.
//!
//! Small ones share an arena, which spares an allocation each. A large one is allocated for its first step and freed
//! after its last: an arena would hold its peak throughout, on top of the results.

use tenon_core::Device;

use crate::{Buffer, BufferId, Program};

/// The size from which allocating costs little beside filling.
fn large(device: Device) -> usize {
    if device == Device::Cpu { 32 << 10 } else { 1 << 20 }
}

fn alignment(device: Device) -> usize {
    if device == Device::Cpu { 64 } else { 256 }
}

#[derive(Default)]
pub(crate) struct Memory {
    /// Where the arena is.
    pub device: Device,
    pub arena_bytes: usize,
    /// The buffers in the arena, with their offsets.
    pub in_arena: Vec<(BufferId, usize)>,
    /// For each step, the blocks that begin and end there.
    pub turnover: Vec<Turnover>,
    pub block_count: usize,
    /// The most bytes that a run holds at once, its results included.
    pub peak_bytes: usize,
}

/// Blocks are numbered, and the first are the results.
#[derive(Default)]
pub(crate) struct Turnover {
    pub allocated: Vec<(BufferId, usize)>,
    pub freed: Vec<usize>,
}

#[derive(Clone, Copy)]
enum Home {
    Arena(usize),
    Block(usize),
}

impl Memory {
    pub fn of(program: &Program) -> Memory {
        let uses = program.uses();
        let mut memory = Memory { device: program.device(), block_count: program.results.len(), ..Memory::default() };
        let mut homes: Vec<Option<Home>> = vec![None; program.buffers.len()];
        let mut result_numbers = vec![None; program.buffers.len()];
        program.results.iter().enumerate().for_each(|(number, &buffer)| result_numbers[buffer] = Some(number));
        let mut gaps = Vec::new();
        let mut held = 0;

        for (index, step) in program.steps.iter().enumerate() {
            let made = || step.accesses().map(|(view, _)| view.buffer).filter(|&buffer| program.is_made(buffer));
            let mut turnover = Turnover::default();
            for buffer in made() {
                let Buffer { bytes, device, .. } = program.buffers[buffer];
                homes[buffer].get_or_insert_with(|| {
                    if device == memory.device && bytes < large(device) && result_numbers[buffer].is_none() {
                        return Home::Arena(memory.place_in_arena(buffer, bytes, &mut gaps));
                    }
                    let number = result_numbers[buffer].unwrap_or_else(|| memory.next_block());
                    turnover.allocated.push((buffer, number));
                    held += bytes;
                    Home::Block(number)
                });
            }
            memory.peak_bytes = memory.peak_bytes.max(held);
            for buffer in made().filter(|&buffer| uses[buffer].ends_at(index) && !uses[buffer].escapes) {
                let bytes = program.buffers[buffer].bytes;
                match homes[buffer].take() {
                    Some(Home::Arena(offset)) => gaps.push((memory.rounded(bytes), offset)),
                    Some(Home::Block(number)) => {
                        turnover.freed.push(number);
                        held -= bytes;
                    }
                    None => {}
                }
            }
            memory.turnover.push(turnover);
        }
        memory.peak_bytes += memory.arena_bytes;
        memory
    }

    fn rounded(&self, bytes: usize) -> usize {
        bytes.next_multiple_of(alignment(self.device))
    }

    fn next_block(&mut self) -> usize {
        self.block_count += 1;
        self.block_count - 1
    }

    /// Takes the latest gap of the right size, which is likeliest to be in a cache, or else makes room.
    fn place_in_arena(&mut self, buffer: BufferId, bytes: usize, gaps: &mut Vec<(usize, usize)>) -> usize {
        let bytes = self.rounded(bytes);
        let offset = match gaps.iter().rposition(|&(size, _)| size == bytes) {
            Some(index) => gaps.remove(index).1,
            None => {
                self.arena_bytes += bytes;
                self.arena_bytes - bytes
            }
        };
        self.in_arena.push((buffer, offset));
        offset
    }
}
