//! The time loop in ordinary operators: the definition of every cell.

use super::layer::Feedback;
use super::{Kind, Layer, State};
use crate::ops::prelude::*;

impl Layer {
    pub(super) fn step_through(
        self,
        projected: &Tensor,
        feedback: Feedback,
        state: &State,
        lengths: Option<&Tensor>,
    ) -> Result<(Tensor, State)> {
        let mut steps = projected.unbind()?;
        let mut state = state.clone();
        for step in 0..steps.len() {
            let time = if self.reversed { steps.len() - 1 - step } else { step };
            let next = self.step(&steps[time], feedback, &state)?;
            (steps[time], state) = match lengths {
                None => (next.hidden.clone(), next),
                Some(lengths) => {
                    let is_over = lengths.le_scalar(time as i64)?.unsqueeze(1)?;
                    let hold = |old: &Tensor, new: &Tensor| ops::choose(&is_over, old, new);
                    let cell = state.cell.zip(next.cell).map(|(old, new)| hold(&old, &new)).transpose()?;
                    (next.hidden.masked_fill(&is_over, 0)?, State { hidden: hold(&state.hidden, &next.hidden)?, cell })
                }
            };
        }
        Ok((ops::stack(&steps)?, state))
    }

    fn step(self, input: &Tensor, feedback: Feedback, state: &State) -> Result<State> {
        let hidden = match self.kind {
            Kind::Plain => self.activate(0, input + state.hidden.linear(feedback.weight))?,
            Kind::Gru { resets_first } => self.gru(resets_first, input, feedback, &state.hidden)?,
            Kind::Lstm { is_coupled } => return self.lstm(is_coupled, input, feedback, state),
        };
        Ok(State { hidden, cell: None })
    }

    fn activate(self, activation: usize, sum: Result<Tensor>) -> Result<Tensor> {
        let clipped = match self.clip {
            Some(bound) => sum?.hardtanh_with(-bound, bound),
            None => sum,
        };
        self.activations[activation].apply(&clipped?)
    }

    fn gru(self, resets_first: bool, input: &Tensor, feedback: Feedback, hidden: &Tensor) -> Result<Tensor> {
        let [for_reset, for_update, for_candidate] = gates(input, 1)?;
        let weights = gates::<3>(feedback.weight, 0)?;
        let biases = feedback.bias.map(|bias| gates::<3>(bias, 0)).transpose()?;
        let product =
            |gate: usize, hidden: &Tensor| hidden.linear_with(&weights[gate], biases.as_ref().map(|all| &all[gate]));
        let reset = self.activate(0, for_reset + product(0, hidden))?;
        let update = self.activate(0, for_update + product(1, hidden))?;
        let recalled = if resets_first { product(2, &(reset * hidden)?) } else { reset * product(2, hidden) };
        let candidate = self.activate(1, for_candidate + recalled)?;
        (hidden - &candidate) * update + candidate
    }

    fn lstm(self, is_coupled: bool, input: &Tensor, feedback: Feedback, state: &State) -> Result<State> {
        let previous = state.cell.as_ref().expect("an LSTM has a cell state");
        let [admit, forget, candidate, emit] = gates(&(input + state.hidden.linear(feedback.weight))?, 1)?;
        let peepholes = feedback.peepholes.map(|peepholes| gates::<3>(peepholes, 0)).transpose()?;
        let gate = |sum: Tensor, peephole: usize, cell: &Tensor| match &peepholes {
            Some(peepholes) => self.activate(0, sum + &peepholes[peephole] * cell),
            None => self.activate(0, Ok(sum)),
        };
        let admit = gate(admit, 0, previous)?;
        let forget = if is_coupled { 1 - &admit } else { gate(forget, 1, previous) };
        let cell = ((forget * previous)? + admit * self.activate(1, Ok(candidate)))?;
        let hidden = (gate(emit, 2, &cell)? * self.activations[2].apply(&cell))?;
        let hidden = feedback.projection.map_or(Ok(hidden.clone()), |projection| hidden.linear(projection))?;
        Ok(State { hidden, cell: Some(cell) })
    }
}

/// `whole` cut into `N` equal parts along `axis`.
fn gates<const N: usize>(whole: &Tensor, axis: usize) -> Result<[Tensor; N]> {
    let parts = whole.split_with_sizes_with(&[whole.sizes()[axis] / N as i64; N], axis as i64)?;
    Ok(parts.try_into().expect("there is a part for each size"))
}
