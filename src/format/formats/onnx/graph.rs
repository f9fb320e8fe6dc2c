//! Finding the tensors of a model: initializers, `Constant` nodes and the attributes of other nodes,
//! in the main graph and in every graph, function and training step below the model.

use super::tensor::Proto;
use super::wire::{WireField, WireMessage};
use crate::error::{Result, fail};

/// Graphs within the attributes of graphs.
const MOST_DEPTH: usize = 32;
const MOST_TENSORS: usize = 1_000_000;
/// Of all names that are made from others. Each name below an owner repeats the owner's, so a small
/// file could have vast ones.
const MOST_NAME_BYTES: usize = 256 << 20;
/// The bytes of an owner's name that go into the names below it.
const LONGEST_OWNER: usize = 200;
/// The operators of classical machine learning, whose weights are attributes.
const MACHINE_LEARNING: &str = "ai.onnx.ml";

/// A tensor of a model, under its name as a member.
pub struct NamedProto {
    pub name: String,
    pub proto: Box<Proto>,
    /// Whether it is a setting of an operator rather than a weight or a constant.
    pub is_incidental: bool,
}

impl NamedProto {
    fn new(name: String, proto: Proto) -> Self {
        Self {
            name,
            proto: proto.into(),
            is_incidental: false,
        }
    }

    /// Under the name that the tensor has itself.
    fn of_initializer(mut proto: Proto) -> Self {
        Self::new(std::mem::take(&mut proto.name), proto)
    }
}

/// What an `AttributeProto` holds.
#[derive(Default)]
struct NodeAttribute {
    name: String,
    /// Its tensors, or else its numbers or strings as one.
    values: Vec<Proto>,
    holds_tensors: bool,
    /// The tensors of each of its graphs.
    graphs: Vec<Vec<NamedProto>>,
}

/// Holds the search of one file to the limits.
pub struct Allowance<'a> {
    file: &'a str,
    name_bytes: usize,
}

impl<'a> Allowance<'a> {
    /// `file` names the model in errors.
    pub fn new(file: &'a str) -> Self {
        Self {
            file,
            name_bytes: 0,
        }
    }

    fn check_count(&self, tensors: usize) -> Result<()> {
        if tensors > MOST_TENSORS {
            fail!(
                Limit,
                "{} has over {MOST_TENSORS} tensors, which is the limit",
                self.file
            );
        }
        Ok(())
    }

    /// Adds to a list of tensors. Fails if the list grows too long.
    pub fn extend(&self, found: &mut Vec<NamedProto>, more: Vec<NamedProto>) -> Result<()> {
        found.extend(more);
        self.check_count(found.len())
    }

    /// Counts a name that has been made, and gives it back.
    fn counted(&mut self, name: String) -> Result<String> {
        self.name_bytes += name.len();
        if self.name_bytes > MOST_NAME_BYTES {
            fail!(
                Limit,
                "{} has over {MOST_NAME_BYTES} bytes of names, which is the limit",
                self.file
            );
        }
        Ok(name)
    }

    /// Puts `OWNER/` before each name.
    fn below(&mut self, owner: &str, mut found: Vec<NamedProto>) -> Result<Vec<NamedProto>> {
        let owner = &owner[..owner.floor_char_boundary(LONGEST_OWNER)];
        for tensor in &mut found {
            tensor.name = self.counted(format!("{owner}/{}", tensor.name))?;
        }
        Ok(found)
    }
}

/// The tensors of a `GraphProto`. One of a branch or a loop's body is named `NODE/ATTRIBUTE/NAME`.
pub fn of_graph(
    mut graph: WireMessage,
    depth: usize,
    allowance: &mut Allowance,
) -> Result<Vec<NamedProto>> {
    let (mut found, mut nodes) = (Vec::new(), 0..);
    while let Some(field) = graph.next()? {
        let more = match field {
            (1, WireField::Bytes(end)) => of_node(
                graph.inner(end),
                nodes.next().unwrap_or(0),
                depth,
                allowance,
            )?,
            (5, WireField::Bytes(end)) => {
                vec![NamedProto::of_initializer(Proto::read(graph.inner(end))?)]
            }
            (15, WireField::Bytes(end)) => {
                vec![NamedProto::of_initializer(Proto::read_sparse(
                    graph.inner(end),
                )?)]
            }
            _ => continue,
        };
        allowance.extend(&mut found, more)?;
    }
    Ok(found)
}

/// The tensors of a `FunctionProto`, named `DOMAIN.FUNCTION/NAME`.
pub fn of_function(
    mut function: WireMessage,
    allowance: &mut Allowance,
) -> Result<Vec<NamedProto>> {
    let (mut found, mut nodes) = (Vec::new(), 0..);
    let (mut name, mut domain, mut overload) = Default::default();
    while let Some(field) = function.next()? {
        let mut more = Vec::new();
        match field {
            (1, WireField::Bytes(end)) => name = function.text(end)?,
            (7, WireField::Bytes(end)) => {
                more = of_node(function.inner(end), nodes.next().unwrap_or(0), 0, allowance)?;
            }
            (10, WireField::Bytes(end)) => domain = function.text(end)?,
            // The default of an attribute.
            (11, WireField::Bytes(end)) => {
                more =
                    read_attribute(function.inner(end), 0, allowance)?.tensors(false, allowance)?
            }
            (13, WireField::Bytes(end)) => overload = function.text(end)?,
            _ => {}
        }
        allowance.extend(&mut found, more)?;
    }
    let mut parts: Vec<String> = vec![domain, name, overload];
    parts.retain(|part| !part.is_empty());
    allowance.below(&parts.join("."), found)
}

/// The tensors of the `TrainingInfoProto` of that number, named `training.NUMBER/GRAPH/NAME`.
pub fn of_training(
    mut training: WireMessage,
    number: usize,
    allowance: &mut Allowance,
) -> Result<Vec<NamedProto>> {
    let mut found = Vec::new();
    while let Some(field) = training.next()? {
        let (graph, end) = match field {
            (1, WireField::Bytes(end)) => ("initialization", end),
            (2, WireField::Bytes(end)) => ("algorithm", end),
            _ => continue,
        };
        let inner = of_graph(training.inner(end), 0, allowance)?;
        let more = allowance.below(graph, inner)?;
        allowance.extend(&mut found, more)?;
    }
    allowance.below(&format!("training.{number}"), found)
}

/// The tensors of a `NodeProto`, which goes by its `number` if it has no name.
fn of_node(
    mut node: WireMessage,
    number: usize,
    depth: usize,
    allowance: &mut Allowance,
) -> Result<Vec<NamedProto>> {
    let (mut name, mut operator, mut domain) = (String::new(), String::new(), String::new());
    let (mut output, mut attributes, mut held) = (None, Vec::new(), 0);
    while let Some(field) = node.next()? {
        match field {
            (2, WireField::Bytes(end)) if output.is_none() => output = Some(node.text(end)?),
            (3, WireField::Bytes(end)) => name = node.text(end)?,
            (4, WireField::Bytes(end)) => operator = node.text(end)?,
            (5, WireField::Bytes(end)) => {
                let attribute = read_attribute(node.inner(end), depth, allowance)?;
                held += 1
                    + attribute.values.len()
                    + attribute.graphs.iter().map(Vec::len).sum::<usize>();
                allowance.check_count(held)?;
                attributes.push(attribute);
            }
            (7, WireField::Bytes(end)) => domain = node.text(end)?,
            _ => {}
        }
    }
    let is_constant = operator == "Constant" && matches!(&*domain, "" | "ai.onnx");
    if let Some(output) = output.filter(|_| is_constant) {
        let values = attributes.into_iter().flat_map(|it| it.values);
        let named = |proto| Ok(NamedProto::new(allowance.counted(output.clone())?, proto));
        return values.map(named).collect();
    }
    let mut found = Vec::new();
    for attribute in attributes {
        found.extend(attribute.tensors(domain == MACHINE_LEARNING, allowance)?);
    }
    let owner = if name.is_empty() {
        number.to_string()
    } else {
        name
    };
    allowance.below(&owner, found)
}

fn read_attribute(
    mut message: WireMessage,
    depth: usize,
    allowance: &mut Allowance,
) -> Result<NodeAttribute> {
    let (mut attribute, mut is_reference) = (NodeAttribute::default(), false);
    let mut plain = Proto::of_attribute(&message);
    while let Some(field) = message.next()? {
        match field {
            (1, WireField::Bytes(end)) => attribute.name = message.text(end)?,
            (5 | 10, WireField::Bytes(end)) => {
                attribute.values.push(Proto::read(message.inner(end))?)
            }
            (22 | 23, WireField::Bytes(end)) => {
                attribute
                    .values
                    .push(Proto::read_sparse(message.inner(end))?);
            }
            (6 | 11, WireField::Bytes(_)) if depth == MOST_DEPTH => fail!(
                Limit,
                "{} has graphs nested over {MOST_DEPTH} deep, which is the limit",
                allowance.file
            ),
            (6 | 11, WireField::Bytes(end)) => {
                attribute
                    .graphs
                    .push(of_graph(message.inner(end), depth + 1, allowance)?);
            }
            // Within a function, the value may be left to the caller.
            (21, WireField::Bytes(end)) => is_reference = end > message.position(),
            (number, field) => plain.add_attribute_field(&mut message, number, field)?,
        }
        allowance.check_count(attribute.values.len() + attribute.graphs.len())?;
    }
    attribute.holds_tensors = !attribute.values.is_empty();
    if !attribute.holds_tensors && !is_reference && plain.has_dtype() {
        attribute.values.push(plain);
    }
    Ok(attribute)
}

impl NodeAttribute {
    /// The tensors that the attribute holds, named after it. Plain numbers and strings count only if
    /// they `are_weights`.
    fn tensors(self, are_weights: bool, allowance: &mut Allowance) -> Result<Vec<NamedProto>> {
        let name_of = |number: usize, count: usize| match count {
            1 => self.name.clone(),
            _ => format!("{}.{number}", self.name),
        };
        let (mut found, values, graphs) = (Vec::new(), self.values.len(), self.graphs.len());
        if self.holds_tensors || are_weights {
            for (number, proto) in self.values.into_iter().enumerate() {
                found.push(NamedProto {
                    is_incidental: !are_weights,
                    ..NamedProto::new(allowance.counted(name_of(number, values))?, proto)
                });
            }
        }
        for (number, graph) in self.graphs.into_iter().enumerate() {
            let owner = allowance.counted(name_of(number, graphs))?;
            found.extend(allowance.below(&owner, graph)?);
        }
        Ok(found)
    }
}
