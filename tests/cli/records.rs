//! The fields of record arrays.

use crate::support::{Sandbox, npy_file};

#[test]
fn a_field_is_what_numpy_gives_however_the_records_are_stored() {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir d; cp fields*.npy d; gzip -k fields-fortran.npy");
    sandbox.ok("tensor convert d -o a.npz; tensor convert d --compress -o b.npz");
    for records in [
        "fields.npy",
        "fields-fortran.npy",
        "fields-fortran.npy.gz",
        "d:fields",
        "a.npz:fields",
        "b.npz:fields",
        "-",
    ] {
        for field in [
            "id",
            "big",
            "grid",
            "none",
            "odd",
            "points.flag",
            "points.z",
        ] {
            let (got, want) = (
                format!("{records}:{field}"),
                format!("fields-apart.npz:{field}"),
            );
            sandbox.ok(&format!("tensor diff {got} {want} < <(cat fields.npy)"));
        }
    }
    sandbox.prints(&[
        (
            "tensor slice fields.npy:points:z 1,2,1 --to json",
            "[22, 23]",
        ),
        (
            "tensor sum wide-names.npy:温; tensor sum wide-names.npy:é",
            "1\n2",
        ),
        (
            "tensor info fields.npy:big --json | grep -o 'strides[^]]*'",
            r#"strides":[45,15"#,
        ),
    ]);
}

#[test]
fn a_misaligned_field_of_many_records_keeps_the_budget() {
    let sandbox = Sandbox::new();
    let header = "{'descr':[('a','|u1'),('b','<i4')],'fortran_order':False,'shape':(3000000,)}";
    let record = |number: i32| [7].into_iter().chain(number.to_le_bytes());
    let data: Vec<u8> = (0..3_000_000).flat_map(record).collect();
    sandbox.write("a.npy", npy_file(header, &data));
    sandbox.ok("tensor arange 3000000 --dtype i32 then flip -o want.npy");
    sandbox.ok("ulimit -d 10000; tensor flip a.npy:b --memory 1MiB --threads 1 -o got.npy");
    sandbox.ok("cmp got.npy want.npy");
}

#[test]
fn what_is_no_field_of_numbers_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.ok("head -c -1 fields.npy > cut.npy");
    let huge = "{'descr':[('a','<f8',(4000000000,4000000000))],'fortran_order':False,'shape':(1,)}";
    sandbox.write("huge.npy", npy_file(huge, &[]));
    sandbox.refuses_each(&[
        (
            "tensor sum fields.npy",
            "pick a field with PATH:FIELD: id, big, points",
        ),
        ("tensor sum fields.npy:gird", "did you mean 'grid'?"),
        ("tensor sum fields.npy:points", "one of its fields: flag, z"),
        (
            "tensor sum fields.npy:points.q",
            "fields.npy:points has no field 'q'",
        ),
        ("tensor sum fields.npy:name", "holds strings"),
        ("tensor sum objects.npy:a", "pickled"),
        ("tensor sum cut.npy:id", "cut short"),
        ("tensor sum huge.npy:a", "record"),
        ("tensor neg fields.npy:id -o fields.npy", "would lose"),
    ]);
}
