//! The function for a loop: for each row, a pass for each whole vector and a masked one for the rest.
//!
//! `rdi` has the frame's addresses, `rsi` the rows that are left, `rdx` the bytes of a row's whole vectors and `rcx` the
//! tail. `rax` runs along the row. Above the spilled terms, the stack holds the slots.

use std::mem::offset_of;

use super::Tail;
use super::assembler::*;
use super::registers::{Registers, SPILL_BYTES};
use crate::chain::arithmetic::{Binary, Loop, Operation, Term};
use crate::chain::code::Place;

/// For the first streams. The last six are the caller's, and are saved.
const POINTERS: [General; 10] = [8, 9, 10, 11, 3, 5, 12, 13, 14, 15];
const FREE_POINTERS: usize = 4;
/// Once the addresses have been read, this serves the streams that have no register.
const BORROWED: General = RDI;

/// The places that have one base and move on together from row to row.
#[derive(Clone, Copy, PartialEq)]
struct Stream {
    base: usize,
    row_stride: isize,
}

impl Stream {
    fn of(place: Place) -> Stream {
        Stream { base: place.base, row_stride: place.row_stride }
    }
}

struct Generator<'a> {
    source: &'a Loop,
    assembler: Assembler,
    streams: Vec<Stream>,
    /// The terms that are the same along a row and have a register of their own, from `first_pinned` on.
    pinned: Vec<Term>,
    first_pinned: Vector,
    last_reads: &'a [usize],
    spill_count: usize,
    /// The sums so far, one register to work in, and AVX2's mask.
    sums: Vector,
    spare: Vector,
    mask: Vector,
}

pub(super) fn code(source: &Loop, is_wide: bool) -> Vec<u8> {
    let operations = &source.operations;
    let mut last_reads = vec![0; operations.len()];
    for (index, operation) in operations.iter().enumerate() {
        operation.operands().for_each(|term| last_reads[term] = index);
    }
    source.sum.iter().for_each(|&(term, _)| last_reads[term] = operations.len());
    let mut streams = Vec::new();
    for place in operations.iter().filter_map(|operation| operation.place()).chain(source.sum.map(|(_, place)| place)) {
        if !streams.contains(&Stream::of(place)) {
            streams.push(Stream::of(place));
        }
    }
    let mask: Vector = if is_wide { 31 } else { 15 };
    let sums = mask - 2;
    let pinned: Vec<Term> =
        (0..operations.len()).filter(|&term| is_repeated(operations[term])).take(sums as usize / 2).collect();
    let first_pinned = sums - pinned.len() as Vector;

    let assembler = Assembler { code: Vec::new(), is_wide };
    let last_reads = &last_reads;
    let mut generator = Generator {
        source,
        assembler,
        streams,
        pinned,
        first_pinned,
        last_reads,
        spill_count: 0,
        sums,
        spare: mask - 1,
        mask,
    };
    // The frame's size must be known before its first use, so a pass is generated only to count the spills.
    generator.spill_count = generator.pass(false);
    generator.assembler.code.clear();
    generator.function();
    generator.assembler.code
}

fn is_repeated(operation: Operation) -> bool {
    matches!(operation, Operation::Constant(_) | Operation::Load(Place { column_stride: 0, .. }))
}

impl Generator<'_> {
    /// Each stream has a slot, for its pointer or for what the caller had in its register. Then each constant has one.
    fn slot(&self, index: usize) -> Memory {
        Memory::at(RSP, self.spill_count * SPILL_BYTES + index * size_of::<usize>())
    }

    fn constants(&self) -> impl Iterator<Item = u32> {
        self.source
            .operations
            .iter()
            .filter_map(|operation| if let Operation::Constant(bits) = *operation { Some(bits) } else { None })
    }

    fn function(&mut self) {
        let frame_bytes = self.slot(self.streams.len() + self.constants().count()).offset;
        self.assembler.begin_function();
        self.assembler.add_number(RSP, -frame_bytes);
        self.prepare();

        let row = self.assembler.code.len();
        self.row();
        self.next_row();
        self.assembler.add_number(RSI, -1);
        self.assembler.jump_back(Condition::NotZero, row);

        for (index, &register) in POINTERS.iter().enumerate().take(self.streams.len()).skip(FREE_POINTERS) {
            self.assembler.load(register, self.slot(index));
        }
        self.assembler.add_number(RSP, frame_bytes);
        self.assembler.end_function();
    }

    fn prepare(&mut self) {
        for index in 0..self.streams.len() {
            let address = Memory::at(RDI, self.streams[index].base * size_of::<usize>());
            let slot = self.slot(index);
            if let Some(&register) = POINTERS.get(index) {
                self.assembler.store(register, slot);
                self.assembler.load(register, address);
            } else {
                self.assembler.load(RAX, address);
                self.assembler.store(RAX, slot);
            }
        }
        for (index, bits) in self.constants().collect::<Vec<_>>().into_iter().enumerate() {
            self.assembler.set_rax(bits.into());
            self.assembler.store(RAX, self.slot(self.streams.len() + index));
        }
        match self.assembler.is_wide {
            true => self.assembler.load_mask(Memory::at(RCX, offset_of!(Tail, bits))),
            false => self.assembler.vector(Opcode::LOAD, self.mask, 0, Memory::at(RCX, offset_of!(Tail, lanes))),
        }
    }

    fn row(&mut self) {
        for index in 0..self.pinned.len() {
            self.broadcast(self.first_pinned + index as Vector, self.pinned[index]);
        }
        self.assembler.vector(Opcode::XOR, self.sums, self.sums, self.sums);
        self.assembler.set_rax(0);
        self.assembler.compare(RAX, RDX);
        let past_vectors = self.assembler.jump_forward(Condition::Zero);
        let vector = self.assembler.code.len();
        self.pass(false);
        self.assembler.add_number(RAX, if self.assembler.is_wide { 64 } else { 32 });
        self.assembler.compare(RAX, RDX);
        self.assembler.jump_back(Condition::Below, vector);
        self.assembler.land(past_vectors);

        self.assembler.compare_short_with_zero(Memory::at(RCX, offset_of!(Tail, bits)));
        let past_tail = self.assembler.jump_forward(Condition::Zero);
        self.pass(true);
        self.assembler.land(past_tail);
        if let Some((_, place)) = self.source.sum {
            self.store_sum(place);
        }
    }

    fn next_row(&mut self) {
        for (index, stream) in self.streams.iter().enumerate().filter(|(_, stream)| stream.row_stride != 0) {
            let pointer = POINTERS.get(index).map_or(self.slot(index).into(), |&register| Operand::from(register));
            self.assembler.set_rax(stream.row_stride as i64);
            self.assembler.add(pointer, RAX);
        }
    }

    /// Adds up the lanes by halves.
    fn store_sum(&mut self, place: Place) {
        const SWAP_PAIRS: u8 = 0b01_00_11_10;
        const SWAP_NEIGHBOURS: u8 = 0b10_11_00_01;
        let across: &[_] = match self.assembler.is_wide {
            true => &[(Opcode::SHUFFLE_QUARTERS, SWAP_PAIRS), (Opcode::SHUFFLE_QUARTERS, SWAP_NEIGHBOURS)],
            false => &[(Opcode::SHUFFLE_HALVES, 1)],
        };
        for &(shuffle, order) in
            across.iter().chain(&[(Opcode::SHUFFLE, SWAP_PAIRS), (Opcode::SHUFFLE, SWAP_NEIGHBOURS)])
        {
            self.assembler.shuffle(shuffle, self.spare, self.sums, order);
            self.assembler.vector(Opcode::ADD, self.sums, self.sums, self.spare);
        }
        let total = self.memory(place, false);
        self.assembler.store_first_lane(self.sums, total);
    }

    /// It is good until the next call.
    fn memory(&mut self, place: Place, is_indexed: bool) -> Memory {
        let index = self.streams.iter().position(|&stream| stream == Stream::of(place)).expect("every place has one");
        let base = POINTERS.get(index).copied().unwrap_or_else(|| {
            self.assembler.load(BORROWED, self.slot(index));
            BORROWED
        });
        Memory { is_indexed, ..Memory::at(base, place.offset) }
    }

    fn broadcast(&mut self, to: Vector, term: Term) {
        let from = match self.source.operations[term] {
            Operation::Constant(bits) => {
                let index = self.constants().position(|known| known == bits).expect("it is one of them");
                self.slot(self.streams.len() + index)
            }
            operation => self.memory(operation.place().expect("what repeats is a constant or a load"), false),
        };
        self.assembler.vector(Opcode::BROADCAST, to, 0, from);
    }

    fn operand(&mut self, term: Term, registers: &mut Registers<'_>) -> Vector {
        match self.pinned.iter().position(|&pinned| pinned == term) {
            Some(index) => self.first_pinned + index as Vector,
            None => registers.find(term, &mut self.assembler).expect("a term is computed before it is read"),
        }
    }

    /// Every operation on one vector. Gives how many places on the stack that took.
    fn pass(&mut self, is_masked: bool) -> usize {
        let mut registers = Registers::new(self.first_pinned as usize, self.last_reads);
        for (term, &operation) in self.source.operations.iter().enumerate() {
            if self.pinned.contains(&term) {
                continue;
            }
            let operands: Vec<Vector> =
                operation.operands().map(|operand| self.operand(operand, &mut registers)).collect();
            if let Operation::Store(_, place) = operation {
                self.transfer(
                    [Opcode::STORE, Opcode::MASKED_STORE],
                    operands[0],
                    place,
                    is_masked.then_some(Masking::Keep),
                );
            } else {
                let result = registers.assign(term, &mut self.assembler);
                self.compute(term, result, &operands, is_masked);
            }
            registers.finish(term);
        }
        if let Some((term, _)) = self.source.sum {
            let terms = self.operand(term, &mut registers);
            self.accumulate(terms, is_masked);
        }
        registers.spilled.len()
    }

    fn compute(&mut self, term: Term, result: Vector, operands: &[Vector], is_masked: bool) {
        match self.source.operations[term] {
            operation if is_repeated(operation) => self.broadcast(result, term),
            Operation::Load(place) => {
                self.transfer([Opcode::LOAD, Opcode::MASKED_LOAD], result, place, is_masked.then_some(Masking::Zero));
            }
            Operation::Binary(binary, ..) => self.assembler.vector(opcode(binary), result, operands[0], operands[1]),
            Operation::Sqrt(_) => self.assembler.vector(Opcode::SQRT, result, 0, operands[0]),
            Operation::MultiplyAdd(..) => {
                self.assembler.vector(Opcode::LOAD, result, 0, operands[2]);
                self.assembler.vector(Opcode::ADD_PRODUCT, result, operands[0], operands[1]);
            }
            Operation::Constant(_) | Operation::Store(..) => {
                unreachable!("a constant repeats, and a store has no result")
            }
        }
    }

    /// A load or a store, of which AVX2 has another instruction for a mask.
    fn transfer(&mut self, [plain, masked]: [Opcode; 2], register: Vector, place: Place, masking: Option<Masking>) {
        let memory = self.memory(place, true);
        match masking {
            Some(_) if !self.assembler.is_wide => self.assembler.vector(masked, register, self.mask, memory),
            _ => self.assembler.masked(plain, register, 0, memory, masking.unwrap_or(Masking::None)),
        }
    }

    fn accumulate(&mut self, mut terms: Vector, is_masked: bool) {
        if is_masked && !self.assembler.is_wide {
            self.assembler.vector(Opcode::AND, self.spare, self.mask, terms);
            terms = self.spare;
        }
        let masking = if is_masked { Masking::Keep } else { Masking::None };
        self.assembler.masked(Opcode::ADD, self.sums, self.sums, terms, masking);
    }
}

fn opcode(binary: Binary) -> Opcode {
    match binary {
        Binary::Add => Opcode::ADD,
        Binary::Subtract => Opcode::SUBTRACT,
        Binary::Multiply => Opcode::MULTIPLY,
        Binary::Divide => Opcode::DIVIDE,
        Binary::Larger => Opcode::MAXIMUM,
        Binary::Smaller => Opcode::MINIMUM,
        Binary::Xor => Opcode::XOR,
        Binary::Clear => Opcode::AND_NOT,
    }
}
