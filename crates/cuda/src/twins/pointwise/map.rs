//! One function of corresponding elements.

use smallvec::SmallVec;
use tenon_core::{DType, Result};
use tenon_cpu::pointwise::{MAX_OPERANDS, MAX_PARAMETERS, Map};

use super::functions::Arm;
use super::launch::{Identity, Input, Launch};
use super::number::Number;
use super::program::Program;
use crate::job::{Job, Outcome, Twin};

impl Twin for Map {
    const TAKES_HOST_NUMBERS: bool = true;

    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let [output] = job.outputs();
        let arm = Arm::of(self);
        let operand = self.code.operand;
        let inputs: SmallVec<[Input<'_>; MAX_OPERANDS]> =
            (0..arm.operand_count).map(|index| Input::new(job.input(index), operand)).collect();
        let loaded = inputs.iter().map(|input| match input {
            Input::Number(_) => operand,
            Input::Elements(elements) => elements.dtype(),
        });
        let dtypes = loaded.clone().chain([operand, output.dtype()]);
        let dtypes = dtypes.fold(0, |word, dtype: DType| word << 8 | dtype as u64);
        let parameters: SmallVec<[Number; MAX_PARAMETERS]> = parameters(self, arm).collect();
        let launch = Launch {
            identity: Identity::Map { arm: std::ptr::from_ref(arm).addr(), dtypes },
            sizes: output.sizes(),
            inputs: &inputs,
            outputs: &[output],
            parameters: &parameters,
            has_folds: false,
            most_lanes: Launch::MOST_LANES,
        };
        launch.start(job.gpu, || {
            let mut program = Program::default();
            let arguments = Vec::from_iter(loaded.map(|dtype| program.load(dtype)));
            let result = program.apply(self, &arguments);
            program.store(result, output.dtype());
            program
        })?;
        Ok(Outcome::Launched)
    }
}

/// Those that the function takes, in the dtype that it computes in.
pub(super) fn parameters(map: &Map, arm: &Arm) -> impl Iterator<Item = Number> {
    map.parameters[..arm.parameter_count].iter().map(|&parameter| Number::new(parameter, map.code.operand))
}
