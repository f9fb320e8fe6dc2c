//! The functions that need no import, and the clocks of `time`.

use std::sync::LazyLock;
use std::time::{Instant, UNIX_EPOCH};

use num_complex::Complex64;

use crate::dtype::Kind;
use crate::engine::Engine;
use crate::error::{Result, error, fail};
use crate::lang::call::{NativeCall, NativeFunction, python};
use crate::lang::object::{Class, Dict, DictKind, Iteration, Object};
use crate::lang::syntax::tree::Infix;
use crate::lang::{compare, quick, text};
use crate::ops::elementwise::{Binary, Comparison};
use crate::ops::number::Number;

/// The built-ins that are written in Rust. The library has the others.
#[rustfmt::skip]
pub const BUILTINS: &[NativeFunction] = &[
    python("len(obj)", |c| c.first_object().length().map(Object::from).ok_or_else(|| error!("{} has no length", c.first_object().described()))),
    python("range(first, stop=None, step=1)", range),
    python("slice(first, stop=..., step=None)", slice),
    python("int(x=0, base=10)", int),
    python("float(x=0)", float),
    python("complex(real=0, imag=0)", complex),
    python("bool(x=False)", |c| c.flag("x").map(Object::from)),
    python("str(object='')", |c| text::plain(c.engine, c.first_object()).map(Object::from)),
    python("repr(obj)", |c| text::repr(c.engine, c.first_object()).map(Object::from)),
    python("format(value, spec='')", |c| text::formatted(c.engine, c.first_object(), c.text("spec")?).map(Object::from)),
    python("print(*values, sep=' ', end=None, file=None, flush=False)", print),
    python("iter(iterable)", |c| Iteration::over(c.first_object().clone()).map(Object::from)),
    python("enumerate(iterable, start=0)", |c| Ok(Iteration::Enumerate(Iteration::over(c.first_object().clone())?.into(), c.integer("start")?).into())),
    python("zip(*iterables)", |c| Ok(Iteration::Zip(c.first_object().to_items()?.into_iter().map(Iteration::over).collect::<Result<_>>()?).into())),
    python("type(obj)", type_of),
    python("isinstance(obj, types)", |c| is_instance(c.first_object(), c.object("types")).map(Object::from)),
    python("callable(obj)", is_callable),
    python("id(obj)", |c| c.first_object().address().map(Object::from).ok_or_else(|| error!(Unsupported, "{} has no identity here", c.first_object().described()))),
    python("ord(c)", ord),
    python("chr(i)", |c| u32::try_from(c.integer("i")?).ok().and_then(char::from_u32).map(|it| it.to_string().into()).ok_or_else(|| error!("no character has this number"))),
    python("_sorted(values, keys, reverse)", sorted),
    python("_generated(step)", |c| Ok(Iteration::Generated(c.first_object().clone()).into())),
    python("_record(**attributes)", record),
    python("_dict_of_kind(kind, factory=None)", dict_of_kind),
];

/// The clocks of `time` and `timeit`, in seconds.
#[rustfmt::skip]
pub const TIME: &[NativeFunction] = &[
    python("time()", |_| Ok(UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64().into())),
    python("perf_counter|monotonic|default_timer()", |_| Ok(FIRST_READING.elapsed().as_secs_f64().into())),
];

static FIRST_READING: LazyLock<Instant> = LazyLock::new(Instant::now);

fn is_callable(call: &NativeCall) -> Result<Object> {
    Ok(Object::from(match call.first_object() {
        Object::Function(_) | Object::Builtin(_) | Object::Method(..) => true,
        Object::Class(_) | Object::DType(_) => true,
        other => other.record_field("__call__").is_some(),
    }))
}

fn record(call: &NativeCall) -> Result<Object> {
    let Object::Dict(attributes) = call.first_object() else {
        unreachable!("keywords are gathered in a dict");
    };
    Ok(Object::Record(attributes.clone()))
}

fn dict_of_kind(call: &NativeCall) -> Result<Object> {
    let mut dict = Dict::default();
    dict.kind = match call.text("kind")? {
        "OrderedDict" => DictKind::Ordered,
        "Counter" => DictKind::Counter,
        _ => DictKind::Defaulting(call.object("factory").clone()),
    };
    Ok(dict.into())
}

fn range(call: &NativeCall) -> Result<Object> {
    let integer = |at: usize| call.arguments[at].to_integer(call.engine);
    let range = match call.arguments[1] {
        Object::None => [0, integer(0)?, 1],
        _ => [integer(0)?, integer(1)?, integer(2)?],
    };
    if range[2] == 0 || range.iter().any(|end| end.abs() >= 1 << 60) {
        fail!("a range needs numbers below 2 ** 60, and a step that is not 0");
    }
    Ok(Object::Range(range))
}

fn slice(call: &NativeCall) -> Result<Object> {
    let parts = match call.arguments {
        [stop, Object::Ellipsis, step] => [&Object::None, stop, step],
        parts => [&parts[0], &parts[1], &parts[2]],
    };
    Object::slice(call.engine, parts.map(Object::clone))
}

fn int(call: &NativeCall) -> Result<Object> {
    let whole = match (
        call.first_object(),
        call.arguments[1].to_integer(call.engine)?,
    ) {
        (Object::Text(text), base @ 2..=36) => {
            let prefix = match base {
                2 => "0b",
                8 => "0o",
                16 => "0x",
                _ => "",
            };
            let text = text.trim();
            i128::from_str_radix(text.strip_prefix(prefix).unwrap_or(text), base as u32)
                .map_err(|_| error!("{} is no integer", call.first_object().described()))?
        }
        (number, 10) => number.to_whole(call.engine)?,
        _ => fail!("a base is from 2 to 36, and goes with a string"),
    };
    Ok(Number::Int(whole).into())
}

fn float(call: &NativeCall) -> Result<Object> {
    match call.first_object() {
        Object::Text(text) if let Ok(real) = text.trim().parse::<f64>() => Ok(real.into()),
        other => other.to_real(call.engine).map(Object::from),
    }
}

fn complex(call: &NativeCall) -> Result<Object> {
    let [real, imag] = ["real", "imag"].map(|name| call.get(name, Object::to_number));
    let (real, imag) = (real?, imag?.complex());
    // Adding a zero would lose the sign of another.
    let imaginary = match real {
        Number::Complex(real) if imag.re == 0.0 => real.im,
        Number::Complex(real) => real.im + imag.re,
        _ => imag.re,
    };
    Ok(Number::Complex(Complex64::new(real.complex().re - imag.im, imaginary)).into())
}

fn print(call: &NativeCall) -> Result<Object> {
    let stream = call.object("file");
    if !matches!(
        stream,
        Object::None | Object::Module("sys.stdout" | "sys.stderr")
    ) {
        fail!("file must be sys.stdout or sys.stderr");
    }
    let values = call.first_object().to_items()?;
    let texts = values.iter().map(|it| text::plain(call.engine, it));
    let line = texts.collect::<Result<Vec<_>>>()?.join(call.text("sep")?);
    let end = match call.object("end") {
        Object::None => "\n",
        _ => call.text("end")?,
    };
    call.host.print(&(line + end));
    Ok(Object::None)
}

fn type_of(call: &NativeCall) -> Result<Object> {
    let object = call.first_object();
    let is_of_subclass = match object {
        Object::Dict(dict) => !matches!(dict.borrow().kind, DictKind::Plain),
        Object::Items(items) => !items.names.is_empty(),
        _ => false,
    };
    match (object.scalar_dtype(), object.class()) {
        (Some(dtype), _) => Ok(Object::DType(dtype)),
        (None, class) if class == Class::Object || is_of_subclass => {
            fail!(Unsupported, "{} has no type here", object.described())
        }
        (None, class) => Ok(Object::Class(class)),
    }
}

fn is_instance(object: &Object, types: &Object) -> Result<bool> {
    Ok(match (types, object.scalar_dtype(), object.class()) {
        (Object::DType(dtype), own, _) => own == Some(*dtype),
        (Object::Class(class), Some(dtype), _) => class.covers(dtype),
        (Object::Class(Class::Object), ..) | (Object::Class(Class::Int), _, Class::Bool) => true,
        (Object::Class(class), _, own) => *class == own,
        (Object::Items(items), ..) => {
            let each = items.values.iter().map(|it| is_instance(object, it));
            each.collect::<Result<Vec<_>>>()?.contains(&true)
        }
        _ => fail!("a type is needed, not {}", types.described()),
    })
}

fn ord(call: &NativeCall) -> Result<Object> {
    match Vec::from_iter(call.text("c")?.chars().take(2))[..] {
        [only] => Ok((only as usize).into()),
        _ => fail!("one character is needed"),
    }
}

/// A merge sort, which is stable and stops at a comparison that fails.
fn sorted(call: &NativeCall) -> Result<Object> {
    let [values, keys] = [0, 1].map(|at| call.arguments[at].listed().unwrap_or_default());
    let goes_first = if call.flag("reverse")? {
        Comparison::Gt
    } else {
        Comparison::Lt
    };
    for key in keys.iter().filter(|key| key.is_numeric()) {
        if key.to_real(call.engine)?.is_nan() {
            fail!("NaN has no place in Python's order; np.sort puts it last");
        }
    }
    let (mut order, mut run) = (Vec::from_iter(0..keys.len()), 1);
    while run < order.len() {
        let mut merged = Vec::with_capacity(order.len());
        for pair in order.chunks(2 * run) {
            let (mut left, mut right) = pair.split_at(run.min(pair.len()));
            while let (Some(&a), Some(&b)) = (left.first(), right.first()) {
                let is_right = compare::holds(call.engine, goes_first, &keys[b], &keys[a])?;
                merged.extend(if is_right { &mut right } else { &mut left }.split_off_first());
            }
            merged.extend(left.iter().chain(right));
        }
        (order, run) = (merged, 2 * run);
    }
    Object::list(order.into_iter().map(|at: usize| values[at].clone()))
}

/// What `visit` makes of the items of a list or a tuple, if one is the only argument.
fn of_sole_sequence(
    arguments: &[Object],
    visit: impl Fn(&[Object]) -> Option<Object>,
) -> Option<Object> {
    match arguments {
        [Object::List(list)] => visit(&list.borrow()),
        [tuple] => visit(tuple.as_sequence()?),
        _ => None,
    }
}

/// The shortcut for `sum` of a list or a tuple of plain numbers.
pub fn total(arguments: &[Object]) -> Option<Object> {
    let add =
        |sum: Object, item: &Object| quick::of_scalars(Infix::Binary(Binary::Add), &sum, item);
    of_sole_sequence(arguments, |items| {
        items.iter().try_fold(Object::from(0i64), add)
    })
}

/// The shortcut for `min` or `max` of real numbers that are known: several, or a list or a tuple of them.
pub fn extreme(engine: &Engine, wins: Comparison, arguments: &[Object]) -> Option<Object> {
    match arguments {
        [_] => of_sole_sequence(arguments, |items| first_best(engine, wins, items)),
        _ => first_best(engine, wins, arguments),
    }
}

fn first_best(engine: &Engine, wins: Comparison, values: &[Object]) -> Option<Object> {
    let is_known = |it: &Object| match it {
        Object::Number(number) => number.kind() < Kind::Complex,
        other => matches!(other, Object::Scalar(..)),
    };
    let (mut best, others) = values
        .split_first()
        .filter(|_| values.iter().all(is_known))?;
    for value in others {
        let is_better = match quick::of_scalars(Infix::Compare(wins), value, best) {
            Some(flag) => flag.is_true(engine),
            None => compare::holds(engine, wins, value, best),
        };
        if is_better.ok()? {
            best = value;
        }
    }
    Some(best.clone())
}
