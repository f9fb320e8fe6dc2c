//! Random chains against the naive model, through files and pipes, on any number of threads, in
//! tiny budgets, and under plans that are chosen at random.
//!
//! `TENSOR_TEST_SEEDS=FIRST..END` runs other seeds.

use fastrand::Rng;

use crate::model::{Array, DTYPES};
use crate::steps::Case;
use crate::support::Sandbox;

impl Case<'_> {
    /// A shell line that writes `out.npy`, and what that must hold.
    fn draw(&mut self) -> (String, Array) {
        let lengths: &[usize] = match self.rng.u8(..16) {
            // Just past the pieces of a sum, the spacing of checkpoints, and the kernels' tiles.
            0 => &[1, 2, 4, 65, 257, 1023, 1025, 2049],
            1..5 => &[2, 3, 17, 33, 70],
            _ => &[0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7],
        };
        let mut shape: Vec<_> = (0..self.rng.usize(..5))
            .map(|_| self.pick(lengths))
            .collect();
        while shape.iter().product::<usize>() > 5000 {
            shape.pop();
        }
        let dtype = self.pick(&DTYPES);
        let mut a = Array::random(&mut self.rng, dtype, &shape);
        let (source, mut chain, length) = (self.save(&a), Vec::new(), self.rng.usize(1..5));
        while chain.len() < length {
            // Sums stay exact in float32, whatever their order, while the values stay small.
            let is_tame = |b: &Array| {
                let finite = || b.values.iter().filter(|v| v.is_finite()).map(|v| v.abs());
                b.values.len() <= 10_000
                    && b.shape.iter().all(|&len| len < 2100)
                    && finite().sum::<f64>() < 1e7
                    && finite().all(|v| v < 6e4)
            };
            if let Some((words, result)) = self.step(&a).filter(|(_, b)| is_tame(b)) {
                chain.push(words);
                a = result;
            }
        }
        let memory = self.pick(&["100", "700", "3000", "20000", "256MiB"]);
        let options = format!("--memory {memory} --threads {} -q", self.rng.usize(1..5));
        let with_input =
            |words: &str, input: &str| format!("{words} ").replacen(' ', &format!(" {input} "), 1);
        let line = match self.rng.u8(..5) {
            0 | 1 => format!(
                "tensor {} {options}",
                with_input(&chain.join(" then "), &source)
            ),
            2 | 3 => format!(
                "cat {source} | tensor {} {options}",
                with_input(&chain.join(" then "), "-")
            ),
            _ => {
                let link = self.pick(&[
                    "-o -",
                    "--to typed-json",
                    "--to npz --compress | tensor convert -:arr_0 -o -",
                ]);
                let stages = chain
                    .iter()
                    .map(|words| format!("tensor {} {options}", with_input(words, "-")));
                format!(
                    "< {source} {}",
                    stages.collect::<Vec<_>>().join(&format!(" {link} | "))
                )
            }
        };
        let portable = if self.rng.u8(..4) == 0 {
            "export TENSOR_PORTABLE=1; "
        } else {
            ""
        };
        let plan = match self.rng.bool() {
            true => format!("export TENSOR_PLAN_SEED={}; ", self.rng.u16(..)),
            false => String::new(),
        };
        (
            format!(
                "{portable}{plan}{line} {}",
                self.pick(&["-o out.npy", "-o - | cat > out.npy"])
            ),
            a,
        )
    }
}

fn check_seeds(half: u64) {
    let asked = std::env::var("TENSOR_TEST_SEEDS").unwrap_or("0..2400".into());
    let (first, end) = asked.split_once("..").unwrap();
    let sandbox = Sandbox::new();
    for seed in
        (first.parse::<u64>().unwrap()..end.parse().unwrap()).filter(|seed| seed % 2 == half)
    {
        let (line, want) = Case {
            rng: Rng::with_seed(seed),
            sandbox: &sandbox,
            files: 0,
        }
        .draw();
        sandbox.run(&line).append_context("seed", seed).success();
        let got = sandbox.read("out.npy");
        let (header, data) = got.split_at(10 + usize::from(u16::from_le_bytes([got[8], got[9]])));
        assert_eq!(
            String::from_utf8_lossy(&header[10..]).trim_end(),
            want.dict(false, false),
            "seed {seed}: {line}"
        );
        assert!(want.has_data(data), "seed {seed}: wrong values from {line}");
    }
}

#[test]
fn chains_agree_with_the_model_on_even_seeds() {
    check_seeds(0);
}

#[test]
fn chains_agree_with_the_model_on_odd_seeds() {
    check_seeds(1);
}
