//! `plot` and PNG.

use crate::support::Sandbox;

fn decoded(sandbox: &Sandbox, words: &str) -> (png::ColorType, Vec<u8>) {
    sandbox.ok(&format!("tensor {words} -o out.png"));
    let mut reader = png::Decoder::new(std::io::Cursor::new(sandbox.read("out.png")))
        .read_info()
        .unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    (reader.next_frame(&mut pixels).unwrap().color_type, pixels)
}

#[test]
fn png_keeps_bytes_and_scales_the_rest() {
    use png::ColorType::{Grayscale, Rgb, Rgba};
    let sandbox = Sandbox::new();
    assert_eq!(
        decoded(&sandbox, "convert image.npy"),
        (Rgb, sandbox.read("image.npy")[128..].into())
    );
    assert_eq!(
        decoded(&sandbox, "convert '[[-1,0,3,Infinity]]'"),
        (Grayscale, vec![0, 64, 255, 255])
    );
    assert_eq!(
        decoded(&sandbox, "convert '[[0,NaN,1]]'"),
        (Rgb, vec![0, 0, 0, 255, 0, 255, 255, 255, 255])
    );
    assert_eq!(
        decoded(&sandbox, "convert '[[[0,1,2,5]]]'"),
        (Rgba, vec![0, 51, 102, 255])
    );
    sandbox.refuses_each(&[
        ("tensor zeros 2,2,2,2 -o a.png", "then slice 0,0"),
        ("tensor zeros 3,8,8 then plot", "then permute 1,2,0"),
    ]);
}

#[test]
fn a_picture_fits_the_terminal() {
    let sandbox = Sandbox::new();
    for (columns, rows) in [(80, 24), (200, 50), (31, 11)] {
        for words in [
            "1 then plot",
            "99999 then plot",
            "300,7 then plot",
            "2,5000 then plot",
            "500,700,3 then plot",
            "999 then plot --hist",
        ] {
            let picture = sandbox.ok(&format!(
                "COLUMNS={columns} LINES={rows} tensor random --normal {words}"
            ));
            let widest = picture
                .lines()
                .map(|line| line.chars().count())
                .max()
                .unwrap();
            assert!(
                widest <= columns && (3..rows).contains(&picture.lines().count()),
                "{words} in {columns}:\n{picture}"
            );
        }
    }
}

#[test]
fn one_spike_or_nan_in_millions_shows() {
    let sandbox = Sandbox::new();
    let marked = "tensor zeros 2000,2000 then slice-assign 777,1234 5 then slice-assign 1500,3 nan";
    let heat = sandbox.ok(&format!("{marked} then plot --memory 1MiB | head -n -2"));
    assert_eq!(
        (heat.matches('@').count(), heat.matches('N').count()),
        (1, 1),
        "{heat}"
    );
    let line = sandbox.ok(&format!("{marked} then reshape -1 then plot"));
    assert!(
        line.lines()
            .nth(1)
            .unwrap()
            .trim_start()
            .starts_with("5 ┤ ")
            && line.contains("─N─"),
        "{line}"
    );
    let coloured = |words: &str| {
        sandbox.ok(&format!(
            "COLORTERM=truecolor {words} then plot --color always"
        ))
    };
    assert!(coloured(marked).contains("2;255;0;255") && coloured(marked).contains("2;253;231;37"));
    assert!(
        coloured("tensor convert '[[-1,1]]'").contains("2;103;0;31"),
        "signed data takes the diverging map"
    );
}
