//! Names of axes, coordinates, dates and geometry, through the commands.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use predicates::str::contains;

use crate::support::Sandbox;

#[test]
fn jobs_give_the_values_and_coordinates_that_xarray_gives() {
    let sandbox = Sandbox::scientific();
    let recorded = String::from_utf8(sandbox.read("labelled.jsonl")).unwrap();
    assert!(recorded.lines().count() > 30);
    for job in recorded.lines().map(|it| it.parse::<Json>().unwrap()) {
        let (line, want) = (
            job["line"].as_str().unwrap(),
            job["columns"].as_object().unwrap(),
        );
        let table = sandbox.ok(&format!("set -f; tensor {line} --tidy"));
        let rows = Vec::from_iter(table.lines().map(|row| Vec::from_iter(row.split(','))));
        let headings = BTreeSet::from_iter(rows[0].iter().copied());
        assert_eq!(
            headings,
            want.keys().map(String::as_str).collect(),
            "{line}"
        );
        for (column, heading) in rows[0].iter().enumerate() {
            let cells = want[*heading].as_array().unwrap();
            assert_eq!(rows.len() - 1, cells.len(), "{line}");
            for (row, cell) in rows[1..].iter().zip(cells) {
                let agrees = match cell {
                    Json::Null => row[column] == "nan",
                    Json::String(text) => row[column] == text,
                    number => {
                        (row[column].parse::<f64>().unwrap() - number.as_f64().unwrap()).abs()
                            < 2e-3
                    }
                };
                assert!(agrees, "{line}: {heading} is {}, not {cell}", row[column]);
            }
        }
    }
}

#[test]
fn errors_are_in_the_terms_of_the_labels() {
    let sandbox = Sandbox::scientific();
    sandbox.ok("tensor add later.nc 1 --only orog -o hills.zarr; tensor convert later.nc --metadata t2m:units=degC -o warm.zarr");
    sandbox.refuses_each(&[
        (
            "tensor mean era.nc --axis latitude",
            "the axes are time, lat, lon",
        ),
        ("tensor mean grid.npy --axis time", "the axes have no names"),
        (
            "tensor sel era.nc lat=38",
            "the nearest is 40.0, which --nearest takes",
        ),
        (
            "tensor sel era.nc time=2019-05",
            "the nearest is 2020-01-01",
        ),
        (
            "tensor sel era.nc time=2021-02-30",
            "calendar has no 2021-02-30",
        ),
        (
            "tensor slice era.nc time=2020-06",
            "'sel' picks by coordinates",
        ),
        ("tensor slice era.nc time=0,1", "a slice by name has only"),
        (
            "tensor mean era.nc --by time.moon",
            "a date has no part 'moon'",
        ),
        (
            "tensor mean era.nc --by region",
            "there is no coordinate 'region'",
        ),
        ("tensor mean era.nc --every fortnight", "is no period"),
        ("tensor mean era.nc --every W-JAN", "is no period"),
        ("tensor mean model.nc --every W", "has no weekdays"),
        ("tensor mean grid.npy --weights area", "need a latitude"),
        (
            "tensor flip era.nc --axis lat then sub era.nc",
            "'flip --axis lat'",
        ),
        ("tensor concat era.nc model.nc", "has the calendar 360_day"),
        (
            "tensor concat era.nc hills.zarr",
            "orog lacks the joined axis",
        ),
        ("tensor concat era.nc warm.zarr", "is in degC"),
        (
            "tensor convert era.nc --metadata t2:units=K -o x.zarr",
            "did you mean 't2m'",
        ),
        (
            "tensor convert era.nc --tidy -o x.npy",
            "--tidy writes a table",
        ),
        (
            "tensor eval 'x.sel(lat=1)' grid.npy",
            "without labels has no method 'sel'",
        ),
    ]);
}

#[test]
fn steps_leave_coordinates_alone_and_keep_only_true_attributes() {
    let units = |steps: &str| {
        format!("tensor {steps} then info --metadata --json | tail -n 1 | grep -c units; true")
    };
    Sandbox::scientific().prints(&[
        ("tensor sub era.nc 273.15 -o c.zarr; tensor convert c.zarr:lat --to json", "[60.0, 40.0, 20.0, 0.0]"),
        ("tensor add era.nc 45 --only lon -o c.zarr; tensor convert c.zarr:lon --to json", "[45.0, 135.0, 225.0, 315.0]"),
        ("tensor add era.nc 1 --no-labels -o c.npz; tensor convert c.npz:lat --to json", "[61.0, 41.0, 21.0, 1.0]"),
        (&units("mean era.nc:t2m --axis 0 then cast f32"), "1"),
        (&units("sum era.nc:t2m --axis 0"), "0"),
        (&units("sub era.nc:t2m 273.15"), "0"),
        ("tensor sort era.nc --axis lat --only orog -o s.zarr; ls s.zarr | grep -c '^lat$'; true", "0"),
        ("tensor sel model.nc:t2m time=2022-02-01..2022-02-30 then shape", "1,4,4"),
        ("tensor stack era.nc era.nc --axis member -o m.zarr; tensor shape m.zarr:orog", "2,4,4"),
        ("tensor rename era.nc '^lat$' y then sel y=40 then mean --axis time,lon -o y.npz; tensor convert y.npz:y --to json", "40.0"),
        ("tensor split era.nc:orog --axis lat --parts 2 then convert -o p.zarr; tensor convert p.zarr:lat_1 --to json", "[20.0, 0.0]"),
        ("tensor merge era.nc:t2m era.nc:orog then sel lat=0 -o both.zarr; tensor shape both.zarr:t2m", "24,4"),
    ]);
}

#[test]
fn values_that_are_only_moved_keep_their_packing() {
    let sandbox = Sandbox::scientific();
    sandbox.ok("tensor slice era.nc time=::2 then flip --axis lat -o moved.zarr");
    sandbox.ok("tensor slice era.nc:t2m ::2,::-1 --stored then diff moved.zarr:t2m");
    sandbox.ok("tensor slice era.nc:t2m ::2,::-1 then diff moved.zarr:t2m");
}

#[test]
fn labels_cross_a_pipe_and_a_store() {
    let sandbox = Sandbox::scientific();
    sandbox.ok("tensor convert era.nc -o - | tensor diff - era.nc --attributes");
    sandbox.ok("tensor mean era.nc --by time.season -o s.zarr; tensor mean era.nc --by time.season -o - | tensor diff - s.zarr");
    for version in [2, 3] {
        sandbox.ok(&format!("tensor convert era.nc -o e.zarr --zarr-version {version}; tensor diff e.zarr era.nc --attributes"));
    }
    sandbox.ok("tensor convert era.nc:orog -o one.zarr; test -d one.zarr/lat; tensor diff one.zarr era.nc:orog");
    sandbox.ok("tensor convert era.nc:orog -o - | cmp - <(tensor convert era.nc:orog --no-labels --to npy)");
    sandbox.refuses(
        r#"tensor convert era.nc -o - | LC_ALL=C sed 's/version\\":1/version\\":9/' | tensor info"#,
        "labels of version 9",
    );
}

#[test]
fn diff_sees_labels() {
    let verdict = |got: &str, expected: &str| {
        format!(
            "tensor {got} then diff {expected} --json --failures-only | grep -o '\"reason\":\"[a-z]*\"' | sort -u; true"
        )
    };
    let sandbox = Sandbox::scientific();
    sandbox.ok("tensor convert era.nc --metadata t2m:units=degC -o warm.zarr; tensor convert era.nc --metadata title=x -o x.zarr");
    sandbox.ok("tensor concat era.nc later.nc then sel time=2022 then diff later.nc");
    sandbox.prints(&[
        (&verdict("permute era.nc lon,lat,time", "era.nc"), ""),
        (&verdict("convert warm.zarr", "era.nc"), r#""reason":"labels""#),
        (&verdict("convert warm.zarr --no-labels", "era.nc"), ""),
        (&verdict("convert x.zarr", "era.nc"), ""),
        (&verdict("convert x.zarr", "era.nc --attributes"), r#""reason":"labels""#),
        (&verdict("eval 'x.assign_coords(lon=x.lon + 1)' era.nc:orog", "era.nc:orog"), r#""reason":"labels""#),
        (&verdict("slice bold.nii.gz x=1: then pad 0,1 then mul 0", "bold.nii.gz"), r#""reason":"labels""#),
        (
            "tensor slice-assign era.nc:t2m time=5,lat=1,lon=3 0 then diff era.nc:t2m | grep -o 'time=.*'; true",
            "time=2020-06-01,lat=40.0,lon=270.0",
        ),
    ]);
}

#[test]
fn geometry_follows_the_values() {
    let field = |steps: &str, name: &str| {
        format!("tensor {steps} then info --metadata | awk '$1 == \"{name}\" {{print $2}}'")
    };
    Sandbox::scientific().prints(&[
        (
            &field("slice bold.nii.gz x=1::2,t=::2", "sform"),
            "[[0.0,-2.0,0.0,90.0],[6.0,0.0,0.0,-117.0],[0.0,0.0,4.0,-70.0]]",
        ),
        (
            &field("slice bold.nii.gz x=1::2,t=::2", "pixdim"),
            "[6.0,2.0,4.0,3.0]",
        ),
        (
            &field(
                "flip bold.nii.gz --axis z -o f.zarr; tensor permute f.zarr z,x,y,t",
                "sform",
            ),
            "[[0.0,0.0,-2.0,90.0],[0.0,3.0,0.0,-120.0],[-4.0,0.0,0.0,-66.0]]",
        ),
        (&field("gather bold.nii.gz 0,1,3", "sform"), ""),
        (
            &field("convert dem.tif", "GeoTransform"),
            "[500000.0,30.0,0.0,4000000.0,0.0,-20.0]",
        ),
        (
            &field("eval 'x[1:].coarsen(x=2).mean()' dem.tif", "GeoTransform"),
            "[500000.0,60.0,0.0,3999980.0,0.0,-20.0]",
        ),
        (
            "tensor sel dem.tif x=500040..500080,y=3999950 --to json",
            "[8.0, 9.0]",
        ),
        ("tensor mean dem.tif --to json", "5.0"),
        ("tensor eval 'x.where(x.y < 3999980).count()' dem.tif", "8"),
        (
            "tensor mean bold.nii.gz --by atlas.nii.gz then slice t=0 --to json",
            "[12.0, 39.0, 61.5]",
        ),
    ]);
}

#[test]
fn people_are_shown_labels() {
    let sandbox = Sandbox::scientific();
    let overview = sandbox.on_terminal("tensor info era.nc");
    for part in [
        "time: 24, lat: 4, lon: 4, bnds: 2",
        "2020-01-01 .. 2021-12-01",
        "60.0 .. 0.0 degrees_north",
        "2 metre temperature",
    ] {
        assert!(overview.contains(part), "{part} in\n{overview}");
    }
    assert!(
        sandbox
            .on_terminal("tensor print later.nc:time")
            .contains("[2022-01-01, 2022-02-01, 2022-03-01]")
    );
    let map = sandbox.ok("tensor plot era.nc:orog");
    assert!(map.lines().nth(1).unwrap().starts_with("60 "), "{map}");
    assert_eq!(
        sandbox.ok("tensor flip era.nc:orog then transpose then plot"),
        map
    );
    sandbox.prints(&[
        (
            "tensor __complete mean era.nc --axis time,la | cut -f 1",
            "words\ntime,lat",
        ),
        (
            "tensor __complete sel era.nc:t2m lo | cut -f 1",
            "words\nlon=",
        ),
        (
            "tensor __complete mean era.nc --by time.sea | cut -f 1",
            "files\ntime.season",
        ),
    ]);
}

#[test]
fn text_in_a_tidy_table_stays_text() {
    let names = r#"x.assign_coords(lat=['=1+1', 'a,b', 'say \"c\"', 'd'])[:, 0]"#;
    Sandbox::scientific().prints(&[
        (
            &format!("tensor eval \"{names}\" era.nc:orog --tidy | cut -c 1-5"),
            "lat,l\n'=1+1\n\"a,b\"\n\"say \nd,0.0",
        ),
        (
            "tensor convert '[[1,2]]' --tidy --to tsv",
            "dim_0\tdim_1\tvalue\n0\t0\t1\n0\t1\t2",
        ),
    ]);
}

#[test]
fn files_that_mean_different_things_are_not_mixed() {
    let sandbox = Sandbox::scientific();
    sandbox.ok(r#"set -e
        for zone in 33 34; do
          tensor merge later.nc crs='[0]' then reshape '[]' --only crs -o zone.zarr --metadata t2m:grid_mapping=crs --metadata crs:zone=$zone
          mv zone.zarr $zone.zarr
        done
        tensor convert later.nc -o rad.zarr --metadata lon:units=radians
        tensor add later.nc 8 --only height -o mast.zarr
        tensor convert later.nc -o bare.zarr --metadata time:units=
        tensor convert later.nc -o timeless.zarr --exclude 'time*'
        tensor flip atlas.nii.gz --axis x -o mirrored.zarr
        tensor eval 'x.assign_coords(lat=array([1e5, 0.03, 0.02, 0.01], float32))' era.nc:orog -o high.zarr
        tensor eval 'x.assign_coords(lat=array([1e5, 0.035, 0.025, 0.015], float32))' era.nc:orog -o higher.zarr"#);
    sandbox.refuses_each(&[
        ("tensor sub 33.zarr 34.zarr", "the projection has zone '33'"),
        (
            "tensor concat 33.zarr 34.zarr",
            "the projection has zone '33'",
        ),
        ("tensor sub later.nc rad.zarr", "in 'radians'"),
        (
            "tensor concat era.nc mast.zarr",
            "height lacks the joined axis",
        ),
        ("tensor concat era.nc bare.zarr", "holds dates in only one"),
        (
            "tensor concat era.nc timeless.zarr",
            "has a coordinate time",
        ),
        (
            "tensor concat era.nc:time model.nc:time",
            "has the calendar 360_day",
        ),
        (
            "tensor mean bold.nii.gz --by mirrored.zarr",
            "the key lies elsewhere",
        ),
        ("tensor sub high.zarr higher.zarr", "lat is 0.02 at [2]"),
        ("tensor sel high.zarr lat=0.024", "the nearest is 0.02"),
    ]);
    sandbox.prints(&[
        ("tensor diff 33.zarr:t2m 34.zarr:t2m | cut -d : -f 1; true", "labels"),
        ("tensor rename era.nc:orog lat y then diff era.nc:orog; true", "labels: the axes are [y, lon], expected [lat, lon]"),
        ("tensor stack later.nc mast.zarr --axis run -o both.zarr; tensor convert both.zarr:height --to json", "[2.0, 10.0]"),
        ("tensor concat era.nc:time_bnds later.nc:time_bnds then slice 24 --to json", "[731, 762]"),
        ("tensor eval '(x.time < y.time[0]).sum().values' era.nc:t2m y=later.nc:t2m --to json", "24"),
        ("tensor add later.nc 24 --only time then slice time=0,lat=0,lon=0 --tidy | grep -c 2022-01-02", "1"),
        ("tensor sel era.nc:t2m time=2020 --nearest then shape", "12,4,4"),
        ("tensor eval 'x[0].assign_coords(lon=[170, 180, -170, -160])' era.nc:orog then sel lon=175..195 then eval x.lon.values --to json", "[180, 190]"),
    ]);
}

#[test]
fn filters_and_joined_runs_keep_a_scans_geometry_and_a_mirrored_mask_is_noted() {
    let sandbox = Sandbox::scientific();
    let geometry = |step: &str| {
        sandbox.ok(&format!(
            "tensor {step} -o a.nii && tensor info a.nii --metadata"
        ))
    };
    for script in [
        "scipy.ndimage.gaussian_filter(x, 1)",
        "scipy.ndimage.label(x)[0]",
        "y = zeros_like(x); y[x == 2] = 1; y",
    ] {
        assert_eq!(
            geometry(&format!("eval '{script}' atlas.nii.gz")),
            geometry("convert atlas.nii.gz"),
            "{script}"
        );
    }
    sandbox.ok("tensor slice bold.nii.gz t=1: -o later.nii; tensor flip atlas.nii.gz --axis x -o mirrored.nii");
    assert_eq!(
        geometry("concat bold.nii.gz later.nii --axis t"),
        geometry("convert bold.nii.gz")
    );
    for line in [
        "tensor mul atlas.nii.gz mirrored.nii",
        "tensor eval 'x[m > 0]' atlas.nii.gz m=mirrored.nii",
    ] {
        sandbox
            .run(line)
            .success()
            .stderr(contains("the axis x runs another way"));
    }
}

#[test]
fn files_that_are_joined_out_of_time_order_are_noted() {
    let notes = |inputs: &str| format!("tensor concat {inputs} -o all.nc 2>&1 | cut -d , -f 1");
    let sandbox = Sandbox::scientific();
    sandbox.ok("set -e; for name in era later; do tensor flip $name.nc --axis time -o back_$name.nc; done; tensor slice era.nc time=-1: -o last.nc");
    sandbox.prints(&[
        (&notes("era.nc later.nc"), ""),
        (&notes("back_later.nc back_era.nc"), ""),
        (
            &notes("later.nc era.nc"),
            "note: time goes back from 2022-03-01 to 2020-01-01",
        ),
        (
            &notes("era.nc last.nc"),
            "note: the joined time has 2021-12-01 twice",
        ),
    ]);
}

#[test]
fn labels_are_compared_by_all_their_numbers() {
    let sandbox = Sandbox::scientific();
    sandbox.ok(r#"set -e
        tensor eval 'x.assign_coords(t=[1, 2, 3])' bold.nii.gz -o timed.nc
        tensor eval 'x.assign_attrs(limits=[nan, 1])' era.nc:orog -o limits.nc
        tensor diff limits.nc limits.nc --attributes
        for parallels in 30 30,30 30,60; do
          tensor eval "x.assign_attrs(standard_parallel=[$parallels])[0, 0].drop_vars(['lat', 'lon'])" era.nc:orog then rename orog crs -o crs.nc
          tensor merge era.nc:t2m crs.nc -o "cone$parallels.nc" --metadata t2m:grid_mapping=crs
        done
        tensor sub cone30.nc cone30,30.nc -o same.nc"#);
    sandbox.refuses(
        "tensor sub cone30.nc cone30,60.nc",
        "the projection has standard_parallel",
    );
    sandbox.prints(&[
        (
            "tensor eval 'x.assign_coords(t=[1, 2, 4])' bold.nii.gz then diff timed.nc; true",
            "labels: t is 4 at [2], expected 3",
        ),
        (
            "tensor eval 'x.assign_coords(lat=x.lat.astype(bfloat16) + 0.1)' era.nc:orog then sel lat=20.1 then shape",
            "4",
        ),
    ]);
}

#[test]
fn a_coordinate_that_repeats_is_not_interpolated() {
    Sandbox::scientific().refuses(
        "tensor eval 'x.assign_coords(lat=[0, 20, 20, 40]).interp(lat=30)' era.nc:orog",
        "lat has the same value at [1] and [2]",
    );
}

#[test]
fn rearrange_keeps_the_labels_of_whole_axes() {
    let sandbox = Sandbox::scientific();
    sandbox.ok(
        "set -e; tensor rearrange bold.nii.gz 'a b ... -> b a ...' -o a.nii; tensor permute bold.nii.gz y,x,z,t -o b.nii; cmp a.nii b.nii
        tensor rearrange era.nc:t2m 't y x -> (y x) t' then sel time=2020-06 -o june.npy",
    );
    sandbox.prints(&[("tensor eval 'x.size' june.npy", "16")]);
}

#[test]
fn info_shows_the_extremes_of_a_coordinate_in_no_order() {
    let sandbox = Sandbox::scientific();
    sandbox.ok("tensor sel era.nc 'lon=[90,270,0,90]' -o mixed.nc");
    let shown = sandbox.on_terminal("tensor info mixed.nc");
    assert!(
        shown.contains("0.0 .. 270.0") && shown.contains("60.0 .. 0.0"),
        "{shown}"
    );
}
