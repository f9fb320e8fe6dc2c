//! A label may go missing in a step, but is never wrong afterwards.

use predicates::str::contains;

use crate::support::{Sandbox, available};

#[test]
fn a_key_that_is_a_variable_labels_its_groups() {
    let sandbox = Sandbox::scientific();
    sandbox
        .ok(r#"tensor eval '{"height_of": x, "zone": (x > 150) * 5 + 1}' era.nc:orog -o zones.nc"#);
    for reduction in ["sum", "std", "argmax", "mean"] {
        let line = format!(
            "tensor {reduction} zones.nc --by zone -o o.nc && tensor convert o.nc:zone --to json"
        );
        assert_eq!(sandbox.ok(&line).trim(), "[1, 6]", "{reduction}");
    }
    sandbox.refuses("tensor sum zones.nc:height_of --by zone", "zones.nc:NAME");
    sandbox.refuses(
        "tensor sum zones.nc --key zone --by zone",
        "no variable is left",
    );
}

#[test]
fn a_maps_coordinates_outweigh_a_geometry_that_another_program_has_copied() {
    if !available("jq --version") {
        return;
    }
    let sandbox = Sandbox::scientific();
    for slice in ["1:,2:", "::-1,::2", "1:2,2:3"] {
        // The cropped store gets the geometry of the whole one.
        sandbox.ok(&format!(
            r#"set -e; rm -rf whole.zarr crop.zarr; tensor convert dem.tif -o dem.nc
            tensor convert dem.nc -o whole.zarr; tensor slice dem.nc {slice} -o crop.zarr
            geometry=$(jq -c '[.. | ._geometry_v1? // empty][0]' whole.zarr/zarr.json)
            for file in $(find crop.zarr -name zarr.json); do
              jq "(.. | objects | select(._geometry_v1)._geometry_v1) = $geometry" $file > new; mv new $file
            done
            tensor convert crop.zarr -o got.tif; tensor slice dem.tif {slice} then diff got.tif"#
        ));
    }
    sandbox.ok("tensor cast dem.nc f32 --only y -o o.tif && tensor diff o.tif dem.tif");
    sandbox.ok("tensor mul dem.nc 0.001 --only x -o km.nc && tensor convert km.nc -o km.tif");
    assert!(
        !sandbox
            .ok("tensor info km.tif --metadata")
            .contains("GeoTransform")
    );
}

#[test]
fn a_scan_that_another_program_has_cropped_loses_the_geometry_that_it_copied() {
    if !available("jq --version") {
        return;
    }
    let sandbox = Sandbox::scientific();
    for (slice, keeps_place) in [("x=1:", false), ("t=::2", true), ("x=:", true)] {
        let shown = sandbox.ok(&format!(
            "set -e; rm -rf whole.zarr crop.zarr; tensor convert bold.nii.gz -o whole.zarr
            tensor slice bold.nii.gz {slice} -o crop.zarr
            jq --slurpfile whole whole.zarr/zarr.json '.attributes = $whole[0].attributes' crop.zarr/zarr.json > new
            mv new crop.zarr/zarr.json; tensor info crop.zarr --metadata 2>&1"
        ));
        let has_note = shown.contains("another program has changed the axis");
        assert_eq!(has_note, slice != "x=:", "{slice}: {shown}");
        assert_eq!(shown.contains("sform"), keeps_place, "{slice}: {shown}");
        assert_eq!(shown.contains("1.5"), slice == "x=:", "{slice}: {shown}");
    }
}

#[test]
fn a_map_without_coordinates_loses_its_geometry_when_another_program_crops_it() {
    if !available("jq --version") {
        return;
    }
    let sandbox = Sandbox::scientific();
    for (slice, keeps_place) in [("x=1:", false), ("x=:", true)] {
        let shown = sandbox.ok(&format!(
            "set -e; rm -rf whole.zarr crop.zarr; tensor convert dem.tif -o whole.zarr
            tensor slice dem.tif {slice} -o crop.zarr
            jq --slurpfile whole whole.zarr/zarr.json '.attributes = $whole[0].attributes' crop.zarr/zarr.json > new
            mv new crop.zarr/zarr.json; tensor info crop.zarr --metadata"
        ));
        assert_eq!(shown.contains("500000"), keeps_place, "{slice}: {shown}");
    }
}

#[test]
fn images_that_lie_elsewhere_or_lose_their_place_are_noted() {
    let sandbox = Sandbox::scientific();
    sandbox.ok("tensor slice dem.tif :,:2 -o west.tif && tensor slice dem.tif :,2:4 -o east.tif");
    for (line, note) in [
        ("sub west.tif east.tif", "two images lies elsewhere"),
        ("eval x-y west.tif y=east.tif", "two images lies elsewhere"),
        (
            "delete dem.tif 1 --axis x -o o.tif",
            "o.tif gets no geometry",
        ),
        (
            "eval 'roll(x, 1, 0)' bold.nii.gz -o o.nii",
            "o.nii gets no geometry",
        ),
    ] {
        sandbox
            .run(&format!("tensor {line}"))
            .success()
            .stderr(contains(note));
    }
    for line in [
        "sub west.tif west.tif -o o.tif",
        "eval 'x[1:] - x[:-1]' dem.tif -o o.tif",
    ] {
        sandbox.run(&format!("tensor {line}")).success().stderr("");
    }
}

#[test]
fn a_reduction_drops_cell_methods_and_a_shift_keeps_a_longitude() {
    let sandbox = Sandbox::scientific();
    sandbox.ok("tensor convert era.nc --metadata 't2m:cell_methods=time: mean' -o means.nc");
    let attributes = |step: &str| {
        sandbox.ok(&format!(
            "tensor {step} -o o.nc && tensor info o.nc --metadata"
        ))
    };
    assert!(attributes("flip means.nc --axis lat").contains("time: mean"));
    assert!(!attributes("max means.nc --every YS").contains("time: mean"));
    assert!(!attributes("eval 'x.coarsen(time=2).max()' means.nc:t2m").contains("time: mean"));
    assert!(!attributes("eval 'x.rolling(time=2).max()' means.nc:t2m").contains("time: mean"));
    assert!(attributes("sub era.nc 180 --only lon").contains("degrees_east"));
}

#[test]
fn merged_variables_keep_their_own_units_and_projection() {
    let sandbox = Sandbox::scientific();
    sandbox.ok(
        "tensor convert grids.nc:a --metadata crs:false_easting=1 -o moved.nc
        tensor convert grids.nc:a --metadata x:units=km -o km.nc",
    );
    for (other, own_name) in [("moved", "crs_1"), ("km", "x_1")] {
        let listed = sandbox.ok(&format!(
            "tensor merge grids.nc:a b={other}.nc:a -o o.nc && tensor info o.nc"
        ));
        assert!(listed.contains(own_name), "{listed}");
    }
}

#[test]
fn a_grid_mapping_loses_its_transform_when_the_grid_changes() {
    let sandbox = Sandbox::scientific();
    for (step, is_kept) in [
        ("mul grids.nc 2", true),
        (
            "stack grids.nc:a grids.nc:a --axis time then slice time=1:",
            true,
        ),
        ("add grids.nc 100 --only x", false),
        ("eval 'x.assign_coords(x=x.x + 1)' grids.nc:a", false),
        ("pad grids.nc 2,0 --axis x", false),
        ("flip grids.nc --axis y", false),
    ] {
        let listed = sandbox.ok(&format!(
            "tensor {step} -o o.nc && tensor info o.nc --metadata"
        ));
        assert_eq!(listed.contains("GeoTransform"), is_kept, "{step}");
    }
}

#[test]
fn a_variable_in_a_group_gets_no_other_groups_coordinate() {
    let sandbox = Sandbox::scientific();
    sandbox.refuses("tensor rename grids.nc '^own/w' w", "another group's x");
    sandbox.ok("tensor rename grids.nc '^x$' z -o renamed.nc && tensor sort grids.nc --axis x --only inner/v -o sorted.nc");
    sandbox.prints(&[
        ("tensor sel renamed.nc:own/w x=7", "6.0"),
        ("tensor merge m=grids.nc -o o.nc && tensor sel o.nc:m.own/w x=7", "6.0"),
        (
            "tensor eval 'x.assign_coords(x=x.x * 2)' grids.nc -o o.nc && tensor sel o.nc:own/w x=14",
            "6.0",
        ),
        ("tensor sel renamed.nc:inner/v z=1", "30.0"),
    ]);
    sandbox.refuses("tensor sel sorted.nc:inner/v x=1", "no coordinate");
}

#[test]
fn strings_that_cannot_follow_are_noted() {
    let sorted = Sandbox::scientific().run("tensor sort grids.nc --axis x -o o.nc");
    sorted
        .success()
        .stderr(contains("cannot follow the step: station"));
}

#[test]
fn values_of_other_units_take_the_units_away() {
    let sandbox = Sandbox::scientific();
    sandbox.ok("tensor convert era.nc:orog --metadata orog:units=ft -o feet.nc");
    for step in [
        "slice-assign era.nc:orog :",
        "where era.nc:orog true,false,true,true",
    ] {
        let has_units =
            |other: &str| format!(r#"tensor {step} {other} then eval '"units" in x.attrs'"#);
        sandbox.prints(&[
            (&has_units("feet.nc:orog"), "false"),
            (&has_units("era.nc:orog"), "true"),
        ]);
    }
    for (change, is_kept) in [
        ("x[:] = y", "false"),
        ("copyto(x, y)", "false"),
        ("putmask(x, y > 0, y)", "false"),
        ("putmask(x, y > 0, 1)", "true"),
        ("putmask(x, y, 1)", "true"),
        ("x = x.fillna(y)", "false"),
        ("x = x.where(y)", "true"),
    ] {
        let line =
            format!(r#"tensor eval '{change}; "units" in x.attrs' era.nc:orog y=feet.nc:orog"#);
        sandbox.prints(&[(&line, is_kept)]);
    }
}

#[test]
fn geometry_follows_a_list_of_indices_that_a_slice_could_pick() {
    let sandbox = Sandbox::scientific();
    for (step, same) in [
        ("delete bold.nii.gz 0 --axis t", "slice bold.nii.gz t=1:"),
        (
            "gather bold.nii.gz -1,-2 --axis x",
            "slice bold.nii.gz x=:-3:-1",
        ),
    ] {
        sandbox.ok(&format!(
            "tensor {step} -o a.nii && tensor {same} -o b.nii && cmp a.nii b.nii"
        ));
    }
    const XYZT_UNITS: usize = 123;
    const MM_AND_SECONDS: u8 = 2 | 8;
    let mut scan = sandbox.read("b.nii");
    scan[XYZT_UNITS] = MM_AND_SECONDS;
    sandbox.write("timed.nii", scan);
    for (indices, units) in [("0,1", MM_AND_SECONDS), ("1,0", 2), ("0,1,0", 2)] {
        sandbox.ok(&format!(
            "tensor gather timed.nii {indices} --axis t -o o.nii"
        ));
        assert_eq!(sandbox.read("o.nii")[XYZT_UNITS], units, "{indices}");
    }
}

#[test]
fn split_keeps_the_stored_numbers() {
    Sandbox::scientific().prints(&[(
        "tensor split grids.nc:id --parts 1 --names all -o o.nc && tensor convert o.nc:all --stored --to json",
        "[1152921504606846977, 1152921504606846979, -1]",
    )]);
}

#[test]
fn groups_with_other_times_get_keys_of_their_own() {
    let sandbox = Sandbox::scientific();
    sandbox.ok("set -e; mkdir runs
        tensor slice era.nc:t2m time=:2,lat=0,lon=0 -o runs/a.nc
        tensor slice era.nc:t2m time=6:8,lat=0,lon=0 -o runs/b.nc
        tensor convert runs -o groups.nc; tensor mean groups.nc --by time.month -o months.nc");
    sandbox.prints(&[
        ("tensor convert months.nc:a/month --to json", "[1, 2]"),
        ("tensor convert months.nc:b/month --to json", "[7, 8]"),
    ]);
}

#[test]
fn strings_move_with_the_values_beside_them() {
    let sandbox = Sandbox::scientific();
    sandbox.ok(
        r#"set -e; tensor eval "x[:, 0].assign_coords(name=('lat', ['p', 'qq', 'r', 's']))" era.nc:orog -o named.zarr
        tensor convert named.zarr -o named.nc"#,
    );
    let names = |step: &str, file: &str| {
        format!("tensor eval '{step}' {file} --tidy | tail -n 4 | grep -o '[p-s]*' | xargs")
    };
    // A coordinate stays in its place.
    sandbox.prints(&[(&names("x.roll(lat=1)", "named.nc"), "p qq r s")]);
    // Once nothing calls it a coordinate, it is a variable.
    sandbox
        .ok(r#"sed -i 's/"coordinates"/"unused"/' named.zarr/zarr.json named.zarr/orog/zarr.json"#);
    sandbox.prints(&[
        (&names("x.roll(lat=1)", "named.zarr"), "s p qq r"),
        (
            &names("x.roll(lat=1, roll_coords=True)", "named.zarr"),
            "s p qq r",
        ),
        (&names("x.shift(lat=-1)", "named.zarr"), "qq r s"),
    ]);
}

#[test]
fn a_coordinate_that_one_file_lacks_is_not_lost_in_a_join() {
    let sandbox = Sandbox::scientific();
    sandbox.ok(r#"tensor eval "x.assign_coords(run=x.time.dt.year)" later.nc:t2m -o runs.nc"#);
    for inputs in ["era.nc runs.nc", "runs.nc era.nc"] {
        let line = format!("tensor concat {inputs} --exclude orog");
        sandbox.refuses(&line, "has a coordinate run");
        sandbox.prints(&[(
            &format!("{line} --exclude run -o o.nc && tensor eval 'len(x)' o.nc:t2m"),
            "27",
        )]);
    }
    let notes = sandbox.ok("tensor convert later.nc --exclude time_bnds -o bare.nc; tensor concat era.nc bare.nc -o o.nc 2>&1");
    assert!(notes.contains("not every input has time_bnds"), "{notes}");
}
