//! Commands for the weights of a model.

use std::path::PathBuf;

use anyhow::{Context, bail};
use clap::Args;

use crate::cli::command::{Action, Command, Takes};
use crate::cli::session::{Feed, Session};
use crate::cli::values::choice;
use crate::error::{Result, fail};
use crate::format::{Contents, Input, is_needed_as_floats};
use crate::labels::Effect;
use crate::ops::weights::{BlockFormat, quantise};
use crate::phrases::listed;

const FORMATS: [(&str, BlockFormat); 5] = [
    ("q8_0", BlockFormat::Q8_0),
    ("q4_0", BlockFormat::Q4_0),
    ("q4_1", BlockFormat::Q4_1),
    ("q5_0", BlockFormat::Q5_0),
    ("q5_1", BlockFormat::Q5_1),
];

#[derive(Args)]
struct Quantize {
    /// One of llama.cpp's block formats; only a .gguf output stores it, and others get its values
    #[arg(value_name = "TYPE", value_parser = choice(FORMATS), ignore_case = true)]
    format: BlockFormat,
}

#[derive(Args)]
struct Lora {
    /// The folder in which PEFT has saved adapter_config.json and the adapter's weights
    #[arg(value_name = "ADAPTER")]
    adapter: PathBuf,
    /// Multiply each low-rank update by this
    #[arg(long, value_name = "X", default_value = "1", value_parser = finite)]
    scale: f64,
}

fn finite(text: &str) -> Result<f64> {
    match text.parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(number),
        _ => fail!("a scale is a finite number"),
    }
}

fn merge_adapter(session: &Session, feed: Feed, args: &Lora) -> anyhow::Result<Input> {
    let mut input = session.inputs(feed)?.swap_remove(0);
    let label = input.label();
    let Contents::Many(model) = &mut input.contents else {
        bail!("lora: {label} is one tensor, but an adapter is merged into a whole model");
    };
    let adapter = session.reader.adapter(&args.adapter).context("lora")?;
    adapter.merge_into(
        session.engine,
        model,
        session.reader.model(),
        label,
        args.scale,
    )?;
    Ok(input)
}

/// The entries of `quantize` and `lora`.
pub fn commands() -> Vec<Command> {
    vec![
        Command::each_keeping(
            [
                "quantize",
                "Round matrices to a block format of GGUF",
                "tensor ones 2,32 then quantize q8_0 then max",
                "0.99993896",
            ],
            |_: &Quantize, _| true,
            |args, step, a| match quantise(step.subject, &a.tensor, args.format) {
                Some(_) if step.member_name().is_some_and(is_needed_as_floats) => {
                    step.engine.note("quantize: as llama.cpp needs, norms, routers, positions and the like stay floats".into());
                    Ok(a)
                }
                Some(quantised) => {
                    let values = a.with_values(step.engine, Effect::Averages, quantised.values)?;
                    Ok(values.with_blocks(args.format.kind(), quantised.bytes))
                }
                None if step.member_name().is_some() => Ok(a),
                None => fail!(
                    "{} {} has no blocks: it takes floats of rank 2 or more, in rows of a multiple of 32",
                    a.tensor.dtype(),
                    listed(a.shape())
                ),
            },
        ),
        Command::new(
            [
                "lora",
                "Merge a LoRA adapter into a model",
                "tensor lora base/ adapter/ -o merged/model.safetensors",
                "",
            ],
            Takes::One("INPUT"),
            |args: Lora, _| {
                Action::Transform(Box::new(move |session, feed| {
                    merge_adapter(session, feed, &args)
                }))
            },
        )
        .for_all_members(),
    ]
}
