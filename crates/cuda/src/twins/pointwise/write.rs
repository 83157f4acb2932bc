//! Writing a program's kernel.

use super::functions;
use super::launch::{Access, Variant, WIDEST_TEAM};
use super::program::{Program, Step, Value};
use crate::runtime::{Parameter, Source, Unit, source};
use crate::twins::common::{AXES, THREADS};

pub(super) static PACKS: Source = source!("packs.cuh", AXES, THREADS);
static ROWS: Source = source!("rows.cuh", PACKS);

pub(super) fn unit(program: &Program, variant: &Variant) -> Unit {
    let header = if program.has_folds() { &ROWS } else { &PACKS };
    let arms = program.nodes.iter().filter_map(|node| match node.step {
        Step::Apply { arm, .. } => Some(arm),
        _ => None,
    });
    let mut writer = Writer::new(program, variant);
    writer.line(format!("#include \"{}\"", header.name));
    writer.line(functions::definitions(arms));
    writer.kernel();
    Unit { text: writer.text, includes: vec![header], entry: "pointwise".into() }
}

struct Writer<'a> {
    program: &'a Program,
    variant: &'a Variant,
    has_folds: bool,
    /// For each node, whether it differs from lane to lane. The others are computed once, outside the loops.
    varies: Vec<bool>,
    /// For each node that does not vary, whether its variable has been declared.
    is_declared: Vec<bool>,
    text: String,
}

impl<'a> Writer<'a> {
    fn new(program: &'a Program, variant: &'a Variant) -> Writer<'a> {
        let mut varies = Vec::new();
        for node in &program.nodes {
            varies.push(match node.step {
                Step::Load { input } => variant.inputs[input] == Access::Along,
                Step::FoldRows { .. } => false,
                Step::Convert | Step::Apply { .. } => node.arguments.iter().any(|argument| varies[argument.0]),
            });
        }
        let is_declared = vec![false; varies.len()];
        Writer { program, variant, has_folds: program.has_folds(), varies, is_declared, text: String::new() }
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.text.push_str(line.as_ref());
        self.text.push('\n');
    }

    fn kernel(&mut self) {
        let lanes = self.variant.lanes;
        let parameters = self.parameters().join(", ");
        if self.has_folds {
            self.line(format!("__global__ void __launch_bounds__({WIDEST_TEAM}) pointwise({parameters}) {{"));
            self.line("for (i64 turn : each_block(teams.turns())) {");
            self.line("Team team = teams.at(turn);");
            self.line("auto at = axes.offsets(team.row);");
            self.folds();
        } else {
            self.line(format!("__global__ void pointwise({parameters}) {{"));
            self.line(format!("for (i64 index : each_thread((count + {lanes} - 1) / {lanes})) {{"));
            self.line("auto at = axes.offsets(index);");
        }
        self.stores();
        self.line("}\n}");
    }

    /// In the order in which `Launch::start` gives them.
    fn parameters(&self) -> Vec<String> {
        let (program, variant) = (self.program, self.variant);
        let in_memory = self.place_of_input(program.inputs.len());
        let mut parameters = vec![format!("Axes<{}, {}> axes", in_memory + variant.shared_outputs.len(), variant.room)];
        parameters.push(match self.has_folds {
            true => format!("Teams teams, Array<i64, {in_memory}> steps"),
            false => "i64 count".into(),
        });
        for (output, &value) in program.outputs.iter().enumerate() {
            parameters.push(format!("{} *output{output}", self.type_of(value)));
        }
        for (input, &value) in program.inputs.iter().enumerate() {
            parameters.push(match variant.inputs[input] {
                Access::Number => format!("Number input{input}"),
                _ => format!("const {} *input{input}", self.type_of(value)),
            });
        }
        parameters.extend((0..program.parameter_count).map(|parameter| format!("Number parameter{parameter}")));
        parameters
    }

    /// A pass over the row for each round of folds, which are those that wait for no total but the earlier rounds'.
    fn folds(&mut self) {
        let program = self.program;
        let is_live = self.needed_by(&program.outputs, |_| true);
        let mut rounds = Vec::<Vec<Value>>::new();
        let mut waits = Vec::<usize>::new();
        for (index, node) in program.nodes.iter().enumerate() {
            let round = node.arguments.iter().map(|argument| waits[argument.0]).max().unwrap_or(0);
            let is_fold = is_live[index] && matches!(node.step, Step::FoldRows { .. });
            if is_fold {
                rounds.resize(rounds.len().max(round + 1), Vec::new());
                rounds[round].push(Value(index));
            }
            waits.push(round + usize::from(is_fold));
        }
        rounds.iter().for_each(|folds| self.round(folds));
    }

    fn round(&mut self, folds: &[Value]) {
        let program = self.program;
        let terms = Vec::from_iter(folds.iter().map(|fold| program.nodes[fold.0].arguments[0]));
        let mut additions = Vec::new();
        for (&fold, term) in folds.iter().zip(&terms) {
            let Step::FoldRows { monoid, .. } = program.nodes[fold.0].step else { unreachable!("it is a fold") };
            let monoid = format!("{monoid}<{}>", self.type_of(fold));
            let fold = format!("fold{}", fold.0);
            self.line(format!("auto {fold} = {monoid}::empty();"));
            additions.push(format!("{fold} = {fold}.with({monoid}::of(v{}));", term.0));
        }
        self.declare_constants(&terms);
        self.each_pack(|writer| writer.each_lane(&terms, &additions));
        // Every thread of a team must join each fold, so none is left until it is used.
        self.declare_constants(folds);
    }

    /// They follow all the loads, since an output may be an input.
    fn stores(&mut self) {
        let (program, variant) = (self.program, self.variant);
        self.declare_constants(&program.outputs);
        let (along, repeated): (Vec<usize>, Vec<usize>) =
            (0..program.outputs.len()).partition(|&output| variant.outputs[output] == Access::Along);
        if !along.is_empty() {
            self.each_pack(|writer| writer.store_packs(&along));
        }
        for output in repeated {
            let value = program.outputs[output];
            assert!(!self.varies[value.0], "an output lacks an axis along which its value varies");
            let leader = if self.has_folds { "if (team.is_leader) " } else { "" };
            self.line(format!("{leader}{}output{output}[at[{output}]] = v{};", self.guard(output), value.0));
        }
    }

    fn store_packs(&mut self, outputs: &[usize]) {
        let values = Vec::from_iter(outputs.iter().map(|&output| self.program.outputs[output]));
        let mut assignments = Vec::new();
        for (output, &value) in outputs.iter().zip(&values) {
            self.line(format!("Pack<{}, {}> result{output};", self.type_of(value), self.variant.lanes));
            assignments.push(format!("result{output}.lanes[lane] = v{};", value.0));
        }
        self.each_lane(&values, &assignments);
        for &output in outputs {
            let place = self.pack_at(&format!("output{output}"), output);
            self.line(format!("{}store_pack({place}, result{output});", self.guard(output)));
        }
    }

    /// What keeps all threads but one from writing an element that they share.
    fn guard(&self, output: usize) -> String {
        let first_counter = self.place_of_input(self.program.inputs.len());
        let counter = self.variant.shared_outputs.iter().position(|&shared| shared == output);
        counter.map_or(String::new(), |counter| format!("if (at[{}] == 0) ", first_counter + counter))
    }

    fn each_pack(&mut self, body: impl FnOnce(&mut Self)) {
        if self.has_folds {
            self.line(format!("for (i64 column : team.packs({})) {{", self.variant.lanes));
            body(self);
            self.line("}");
        } else {
            body(self);
        }
    }

    /// Loads a pack of each input that `values` need. Then, for each lane, computes them and runs `statements`.
    fn each_lane(&mut self, values: &[Value], statements: &[String]) {
        let is_needed = self.needed_by(values, |node| self.varies[node]);
        for (input, value) in self.program.inputs.iter().enumerate().filter(|(_, value)| is_needed[value.0]) {
            let place = self.pack_at(&format!("input{input}"), self.place_of_input(input));
            self.line(format!("auto pack{} = load_pack<{}>({place});", value.0, self.variant.lanes));
        }
        self.line(format!("#pragma unroll\nfor (int lane = 0; lane < {}; lane++) {{", self.variant.lanes));
        (0..is_needed.len()).filter(|&node| is_needed[node]).for_each(|node| self.declare(Value(node)));
        statements.iter().for_each(|statement| self.line(statement));
        self.line("}");
    }

    /// Declares what `values` need that does not vary.
    fn declare_constants(&mut self, values: &[Value]) {
        let is_needed = self.needed_by(values, |node| !self.is_declared[node]);
        for (node, is_needed) in is_needed.into_iter().enumerate() {
            if is_needed && !self.varies[node] {
                self.declare(Value(node));
                self.is_declared[node] = true;
            }
        }
    }

    fn declare(&mut self, value: Value) {
        let node = &self.program.nodes[value.0];
        let own = self.type_of(value);
        let mut arguments = Vec::from_iter(node.arguments.iter().map(|argument| format!("v{}", argument.0)));
        let expression = match node.step {
            Step::Load { input } => match self.variant.inputs[input] {
                Access::Number => format!("input{input}.as<{own}>()"),
                Access::Repeated => format!("input{input}[at[{}]]", self.place_of_input(input)),
                Access::Along => format!("pack{}.lanes[lane]", value.0),
            },
            Step::Convert => format!("convert<{own}>({})", arguments[0]),
            Step::Apply { arm, first_parameter } => {
                let operand = self.type_of(node.arguments[0]);
                let parameters = first_parameter..first_parameter + arm.parameter_count;
                arguments.extend(parameters.map(|parameter| format!("parameter{parameter}.as<{operand}>()")));
                format!("{}<{operand}, {own}>({})", arm.name, arguments.join(", "))
            }
            Step::FoldRows { parameter, .. } => {
                format!("team.fold(fold{}).total(parameter{parameter}.as<i64>())", value.0)
            }
        };
        self.line(format!("{own} v{} = {expression};", value.0));
    }

    /// Marks `values` and what they are made of, but only through the nodes that are `wanted`.
    fn needed_by(&self, values: &[Value], wanted: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut is_needed = vec![false; self.program.nodes.len()];
        values.iter().for_each(|value| is_needed[value.0] = true);
        for (index, node) in self.program.nodes.iter().enumerate().rev() {
            is_needed[index] &= wanted(index);
            if is_needed[index] {
                node.arguments.iter().for_each(|argument| is_needed[argument.0] = true);
            }
        }
        is_needed
    }

    /// The address of the thread's pack of an operand, and how many elements there are from that one on.
    fn pack_at(&self, pointer: &str, place: usize) -> String {
        match (self.has_folds, self.variant.lanes) {
            (true, 1) => format!("{pointer} + at[{place}] + column * steps[{place}], 1"),
            (true, lanes) => format!("{pointer} + at[{place}] + column, {lanes}"),
            (false, lanes) => format!("{pointer} + at[{place}], count - index * {lanes}"),
        }
    }

    /// The operands of the walk are the outputs, and then the inputs that are in memory.
    fn place_of_input(&self, input: usize) -> usize {
        let earlier = self.variant.inputs[..input].iter().filter(|&&access| access != Access::Number);
        self.program.outputs.len() + earlier.count()
    }

    fn type_of(&self, value: Value) -> String {
        self.program.dtype(value).spelling()
    }
}
