//! What `QuantizeLinear` and `DequantizeLinear` nodes say of their bytes.

use tenon_core::DType;
use tenon_engine::Tensor;
use tenon_io::onnx::Node;

use super::super::survey::{Survey, int, is_about};

/// ONNX's number for f32.
pub const FLOAT: i64 = 1;

/// It is empty if the node has no such input.
pub fn input(node: &Node, index: usize) -> &str {
    node.inputs.get(index).map_or("", String::as_str)
}

/// A node that converts between f32 and integers, by constants.
pub struct Conversion<'a> {
    /// The input, the scale and the zero point.
    pub inputs: [&'a str; 3],
    scales: Vec<f64>,
    zero_points: Vec<i64>,
    /// Of the integers.
    dtype: DType,
    axis: i64,
}

impl<'a> Conversion<'a> {
    fn read(survey: &Survey<'_>, node: &'a Node, operator: &str) -> Option<Conversion<'a>> {
        let is_plain = node.operator == operator
            && ["", "com.microsoft"].contains(&&*node.domain)
            && node
                .attributes
                .iter()
                .all(|(name, _)| name == "axis" || name == "saturate" || int(node, name) == Some(0));
        let inputs @ [converted, scale, zero_point] = is_plain.then(|| [0, 1, 2].map(|index| input(node, index)))?;
        let vector = |name: &str| survey.known(name).filter(|tensor| tensor.rank() <= 1);
        let scales = vector(scale).filter(|scale| scale.dtype() == DType::F32)?.to_vec::<f64>().ok()?;
        let (dtype, zero_points) = match zero_point {
            "" => (survey.known(converted).as_ref().map(Tensor::dtype)?, vec![0; scales.len()]),
            name => vector(name).and_then(|known| Some((known.dtype(), known.to_vec().ok()?)))?,
        };
        let axis = int(node, "axis").unwrap_or(1);
        (zero_points.len() == scales.len()).then_some(Conversion { inputs, scales, zero_points, dtype, axis })
    }

    /// `node`, if it makes bytes with one scale.
    pub fn quantizing(survey: &Survey<'_>, node: &'a Node) -> Option<Conversion<'a>> {
        let conversion = Conversion::read(survey, node, "QuantizeLinear")?;
        (conversion.has_bytes() && conversion.scales.len() == 1 && conversion.scales[0] > 0.0).then_some(conversion)
    }

    fn behind(survey: &Survey<'a>, reals: &str) -> Option<Conversion<'a>> {
        Conversion::read(survey, survey.any_maker(reals)?, "DequantizeLinear")
    }

    /// What makes `reals`, if it does so of bytes with one scale.
    pub fn of_activations(survey: &Survey<'a>, reals: &str) -> Option<Conversion<'a>> {
        Conversion::behind(survey, reals).filter(|conversion| conversion.has_bytes() && conversion.scales.len() == 1)
    }

    /// The same, where there may also be a scale for each slice along the axis that `axis_of` finds for a rank.
    pub fn of_weights(survey: &Survey<'a>, reals: &str, axis_of: impl Fn(i64) -> i64) -> Option<Conversion<'a>> {
        let conversion = Conversion::behind(survey, reals).filter(Conversion::has_bytes)?;
        if conversion.scales.len() == 1 {
            return Some(conversion);
        }
        let bytes = conversion.inputs[0];
        // Training with quantization leaves real weights, and a node that quantizes them.
        let source = survey.maker(bytes, "QuantizeLinear").map_or(bytes, |maker| input(maker, 0));
        let rank = survey.known(source)?.rank() as i64;
        (rank >= 2 && [axis_of(rank), axis_of(rank) - rank].contains(&conversion.axis)).then_some(conversion)
    }

    fn has_bytes(&self) -> bool {
        matches!(self.dtype, DType::U8 | DType::I8)
    }

    /// Whether each byte stands for the same number in both.
    pub fn agrees_with(&self, other: &Conversion<'_>) -> bool {
        self.dtype == other.dtype && self.scales == other.scales && self.zero_points == other.zero_points
    }
}

/// The integers behind `bias` if they can be added to the sums of `a` times `b`, or else `bias` itself.
pub fn bias_for<'a>(survey: &Survey<'a>, bias: &'a str, a: &Conversion<'_>, b: &Conversion<'_>) -> &'a str {
    let fits = |own: &Conversion<'_>| {
        let count = own.scales.len().max(b.scales.len());
        let pairs = own.scales.iter().cycle().zip(b.scales.iter().cycle());
        own.dtype == DType::I32
            && survey.known(own.inputs[0]).is_some_and(|integers| integers.rank() == 1)
            && own.zero_points.iter().all(|&zero_point| zero_point == 0)
            && pairs.take(count).all(|(&own, b_scale)| is_about(own, a.scales[0] * b_scale))
    };
    Conversion::behind(survey, bias).filter(fits).map_or(bias, |own| own.inputs[0])
}
