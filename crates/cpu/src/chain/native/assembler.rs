//! The few instructions of x86-64 that a loop of arithmetic needs, in one encoding each.

/// A general register, by its number.
pub(super) type General = u8;
/// A vector register, by its number.
pub(super) type Vector = u8;

pub(super) const RAX: General = 0;
pub(super) const RCX: General = 1;
pub(super) const RDX: General = 2;
pub(super) const RSP: General = 4;
pub(super) const RSI: General = 6;
pub(super) const RDI: General = 7;

/// `base + offset`, and with `is_indexed` also `rax`.
#[derive(Clone, Copy)]
pub(super) struct Memory {
    pub base: General,
    pub offset: i32,
    pub is_indexed: bool,
}

impl Memory {
    pub fn at(base: General, offset: usize) -> Memory {
        Memory { base, offset: offset.try_into().expect("buffers and frames are small"), is_indexed: false }
    }
}

/// The operand that may lie in memory.
#[derive(Clone, Copy)]
pub(super) enum Operand {
    Register(u8),
    Memory(Memory),
}

impl From<u8> for Operand {
    fn from(register: u8) -> Operand {
        Operand::Register(register)
    }
}

impl From<Memory> for Operand {
    fn from(memory: Memory) -> Operand {
        Operand::Memory(memory)
    }
}

impl Operand {
    /// The number of the register, or of the base.
    fn number(self) -> u8 {
        match self {
            Operand::Register(register) => register,
            Operand::Memory(memory) => memory.base,
        }
    }
}

/// A vector instruction: its opcode map, implied prefix and opcode, as the VEX and EVEX encodings number them.
#[derive(Clone, Copy)]
pub(super) struct Opcode(u8, u8, u8);

impl Opcode {
    pub const LOAD: Opcode = Opcode(1, 0, 0x10);
    pub const STORE: Opcode = Opcode(1, 0, 0x11);
    pub const SQRT: Opcode = Opcode(1, 0, 0x51);
    pub const AND: Opcode = Opcode(1, 0, 0x54);
    pub const AND_NOT: Opcode = Opcode(1, 0, 0x55);
    pub const XOR: Opcode = Opcode(1, 0, 0x57);
    pub const ADD: Opcode = Opcode(1, 0, 0x58);
    pub const MULTIPLY: Opcode = Opcode(1, 0, 0x59);
    pub const SUBTRACT: Opcode = Opcode(1, 0, 0x5c);
    pub const MINIMUM: Opcode = Opcode(1, 0, 0x5d);
    pub const DIVIDE: Opcode = Opcode(1, 0, 0x5e);
    pub const MAXIMUM: Opcode = Opcode(1, 0, 0x5f);
    pub const SHUFFLE: Opcode = Opcode(1, 0, 0xc6);
    pub const BROADCAST: Opcode = Opcode(2, 1, 0x18);
    /// Adds the product of the two sources to the destination.
    pub const ADD_PRODUCT: Opcode = Opcode(2, 1, 0xb8);
    /// These three are AVX2's.
    pub const MASKED_LOAD: Opcode = Opcode(2, 1, 0x2c);
    pub const MASKED_STORE: Opcode = Opcode(2, 1, 0x2e);
    pub const SHUFFLE_HALVES: Opcode = Opcode(3, 1, 0x06);
    /// AVX-512's.
    pub const SHUFFLE_QUARTERS: Opcode = Opcode(3, 1, 0x23);
    const STORE_FIRST: Opcode = Opcode(1, 2, 0x11);
    const LOAD_MASK: Opcode = Opcode(1, 0, 0x90);
}

/// What AVX-512 does with the lanes that `k1` leaves out.
#[derive(Clone, Copy)]
pub(super) enum Masking {
    None = 0,
    Keep = 0x01,
    Zero = 0x81,
}

#[derive(Clone, Copy)]
pub(super) enum Condition {
    Below = 0x82,
    Zero = 0x84,
    NotZero = 0x85,
}

pub(super) struct Assembler {
    pub code: Vec<u8>,
    /// Whether vectors are AVX-512's.
    pub is_wide: bool,
}

fn bit(number: u8, place: u8) -> u8 {
    number >> place & 1
}

impl Assembler {
    /// `register` is the destination, or what a store stores. An instruction without a `source` takes 0.
    pub fn vector(&mut self, opcode: Opcode, register: Vector, source: Vector, operand: impl Into<Operand>) {
        self.masked(opcode, register, source, operand, Masking::None);
    }

    pub fn masked(
        &mut self,
        opcode: Opcode,
        register: Vector,
        source: Vector,
        operand: impl Into<Operand>,
        masking: Masking,
    ) {
        match self.is_wide {
            true => self.evex(opcode, register, source, operand.into(), 2, masking),
            false => self.vex(opcode, register, source, operand.into(), 1),
        }
    }

    pub fn shuffle(&mut self, opcode: Opcode, to: Vector, from: Vector, order: u8) {
        self.vector(opcode, to, from, from);
        self.code.push(order);
    }

    pub fn store_first_lane(&mut self, from: Vector, to: Memory) {
        match self.is_wide {
            true => self.evex(Opcode::STORE_FIRST, from, 0, to.into(), 0, Masking::None),
            false => self.vex(Opcode::STORE_FIRST, from, 0, to.into(), 0),
        }
    }

    /// Sets `k1` from 16 bits.
    pub fn load_mask(&mut self, from: Memory) {
        self.vex(Opcode::LOAD_MASK, 1, 0, from.into(), 0);
    }

    fn vex(&mut self, Opcode(map, prefix, opcode): Opcode, register: u8, source: u8, operand: Operand, length: u8) {
        let extensions = bit(register, 3) << 7 | bit(operand.number(), 3) << 5;
        self.code.extend([0xc4, !extensions & 0xe0 | map, (!source & 15) << 3 | length << 2 | prefix, opcode]);
        self.operands(register, operand);
    }

    fn evex(&mut self, opcode: Opcode, register: u8, source: u8, operand: Operand, length: u8, masking: Masking) {
        let Opcode(map, prefix, opcode) = opcode;
        let number = operand.number();
        let extensions = bit(register, 3) << 7 | bit(number, 4) << 6 | bit(number, 3) << 5 | bit(register, 4) << 4;
        let modes = masking as u8 | length << 5 | (1 - bit(source, 4)) << 3;
        self.code.extend([0x62, !extensions & 0xf0 | map, (!source & 15) << 3 | 4 | prefix, modes, opcode]);
        self.operands(register, operand);
    }

    /// Memory always has an index byte and a long offset, so no base is a special case.
    fn operands(&mut self, register: u8, operand: Operand) {
        match operand {
            Operand::Register(other) => self.code.push(0xc0 | (register & 7) << 3 | other & 7),
            Operand::Memory(Memory { base, offset, is_indexed }) => {
                let index = if is_indexed { RAX } else { RSP };
                self.code.extend([0x84 | (register & 7) << 3, index << 3 | base & 7]);
                self.code.extend(offset.to_le_bytes());
            }
        }
    }

    /// An instruction on 64 bits. For some, `register` is more of the opcode.
    fn general(&mut self, opcode: u8, register: General, operand: Operand) {
        self.code.extend([0x48 | bit(register, 3) << 2 | bit(operand.number(), 3), opcode]);
        self.operands(register, operand);
    }

    pub fn load(&mut self, to: General, from: Memory) {
        self.general(0x8b, to, from.into());
    }

    pub fn store(&mut self, from: General, to: Memory) {
        self.general(0x89, from, to.into());
    }

    pub fn add(&mut self, to: impl Into<Operand>, term: General) {
        self.general(0x01, term, to.into());
    }

    pub fn add_number(&mut self, to: General, term: i32) {
        self.general(0x81, 0, to.into());
        self.code.extend(term.to_le_bytes());
    }

    pub fn set_rax(&mut self, value: i64) {
        self.code.extend([0x48, 0xb8]);
        self.code.extend(value.to_le_bytes());
    }

    pub fn compare(&mut self, a: General, b: General) {
        self.general(0x39, b, a.into());
    }

    pub fn compare_short_with_zero(&mut self, short: Memory) {
        self.code.extend([0x66, 0x83]);
        self.operands(7, short.into());
        self.code.push(0);
    }

    pub fn jump_back(&mut self, condition: Condition, target: usize) {
        let jump = self.jump_forward(condition);
        self.aim(jump, target);
    }

    /// Gives the jump, for [`Assembler::land`].
    pub fn jump_forward(&mut self, condition: Condition) -> usize {
        self.code.extend([0x0f, condition as u8, 0, 0, 0, 0]);
        self.code.len()
    }

    pub fn land(&mut self, jump: usize) {
        self.aim(jump, self.code.len());
    }

    fn aim(&mut self, jump: usize, target: usize) {
        self.code[jump - 4..jump].copy_from_slice(&(target as i32 - jump as i32).to_le_bytes());
    }

    /// What a function that is called through a pointer must begin with.
    pub fn begin_function(&mut self) {
        self.code.extend([0xf3, 0x0f, 0x1e, 0xfa]);
    }

    /// Clears the upper halves of the vectors, which would slow the caller's narrower instructions, and returns.
    pub fn end_function(&mut self) {
        self.code.extend([0xc5, 0xf8, 0x77, 0xc3]);
    }
}
