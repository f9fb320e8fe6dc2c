//! Attributes as messages of a header. Unless one has a form of its own, it is written as h5py would.

use serde_json::Value as Json;

use super::global_heap::GlobalHeap;
use super::messages::{ElementType, NULL_DATASPACE, dataspace};
use crate::dtype::{DType, Scalar};
use crate::labels::{Attribute, BARE_WORD_MARK};
use crate::layout::count;

/// Fixed strings of more bytes go into the heap, since a message has under 64 KiB.
const MOST_FIXED_BYTES: usize = 60 << 10;
/// The library of dimension scales knows these attributes only as strings that end with a zero.
const TERMINATED: [&str; 2] = ["CLASS", "NAME"];

/// An attribute whose value is JSON as texts or numbers, and any other as it is. JSON that is neither
/// a list of one kind nor an item of one becomes its own text.
pub fn typed(attribute: &Attribute) -> Attribute {
    let Attribute::Json(json) = attribute else {
        return attribute.clone();
    };
    let items = json
        .as_array()
        .map_or(std::slice::from_ref(json), Vec::as_slice);
    let is_bare_word = |it: &Json| it.as_str().is_some_and(|it| it.starts_with(BARE_WORD_MARK));
    let numbers_as = |dtype| attribute.numbers().map(|it| Attribute::Numbers(dtype, it));
    let found = if items.iter().all(Json::is_i64) {
        numbers_as(DType::I64)
    } else if items.iter().all(Json::is_u64) {
        numbers_as(DType::U64)
    } else if items.iter().all(|it| it.is_number() || is_bare_word(it)) {
        numbers_as(DType::F64)
    } else {
        let flags = items.iter().map(|it| it.as_bool().map(Scalar::Bool));
        let texts = items.iter().map(|it| it.as_str().map(String::from));
        let flags = flags
            .collect::<Option<_>>()
            .map(|it| Attribute::Numbers(DType::Bool, it));
        flags.or_else(|| texts.collect::<Option<_>>().map(Attribute::Texts))
    };
    found.unwrap_or_else(|| Attribute::text(attribute.json().to_string()))
}

/// The message of an attribute, from its parts.
pub fn message_of(name: &str, element: ElementType, space: &[u8], values: &[u8]) -> Vec<u8> {
    let datatype = element.message();
    let mut message = vec![3, 0];
    for len in [name.len() + 1, datatype.len(), space.len()] {
        message.extend((len as u16).to_le_bytes());
    }
    let is_utf8 = !name.is_ascii();
    message.push(is_utf8.into());
    [&message, name.as_bytes(), &[0], &datatype, space, values].concat()
}

/// The message of an attribute. Strings of variable length are added to the heap.
pub fn message(name: &str, attribute: &Attribute, heap: &mut GlobalHeap) -> Vec<u8> {
    let form = attribute.form();
    let (element, values) = match attribute.plain() {
        Attribute::Numbers(dtype, numbers) => {
            let dtype = if dtype.width() == 1 {
                dtype.computed_as()
            } else {
                *dtype
            };
            let bytes = numbers.iter().flat_map(|it| it.to_bytes(dtype));
            (ElementType::Number(dtype), Vec::from_iter(bytes))
        }
        Attribute::Texts(texts) => {
            let longest = texts.iter().map(String::len).max().unwrap_or(0);
            let is_fixed = form.is_some_and(|it| it.has_fixed_width)
                && longest * texts.len() <= MOST_FIXED_BYTES;
            let element = match is_fixed {
                true if TERMINATED.contains(&name) => ElementType::TerminatedText(longest + 1),
                true => ElementType::FixedText(longest.max(1)),
                false => ElementType::VariableText,
            };
            let cell = |text: &String| match is_fixed {
                true => [text.as_bytes(), &vec![0; element.size() - text.len()]].concat(),
                false => heap.add(text.as_bytes(), text.len()).to_vec(),
            };
            (element, texts.iter().flat_map(cell).collect())
        }
        json => return message(name, &typed(json), heap),
    };
    let elements = values.len() / element.size();
    let space = match (form.filter(|it| count(&it.shape) == elements), elements) {
        (Some(form), _) => dataspace(&form.shape, &[]),
        (None, 0) => NULL_DATASPACE.into(),
        (None, 1) => dataspace(&[], &[]),
        (None, _) => dataspace(&[elements], &[]),
    };
    message_of(name, element, &space, &values)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn json_becomes_numbers_or_texts_and_a_text_stays_one() {
        let numbers = |dtype, numbers: &[Scalar]| Attribute::Numbers(dtype, numbers.into());
        for (json, expected) in [
            (
                json!([1, -2]),
                numbers(DType::I64, &[Scalar::Int(1), Scalar::Int(-2)]),
            ),
            (json!(0.5), numbers(DType::F64, &[Scalar::Float(0.5)])),
            (json!(true), numbers(DType::Bool, &[Scalar::Bool(true)])),
            (json!("12"), Attribute::text("12")),
            (json!([1, "a"]), Attribute::text(r#"[1,"a"]"#)),
            (json!({"a": null}), Attribute::text(r#"{"a":null}"#)),
        ] {
            assert_eq!(typed(&Attribute::Json(json)), expected);
        }
    }
}
