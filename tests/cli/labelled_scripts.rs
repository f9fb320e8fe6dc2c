//! Labels in `eval`: how operands and writes are paired, and which labels a result keeps.

use crate::support::Sandbox;

/// With the field `orog` transposed in `turned.nc`, flipped in `south.nc`, and both in `both.nc`.
fn with_other_layouts() -> Sandbox {
    let sandbox = Sandbox::scientific();
    sandbox.ok("tensor permute era.nc:orog lon,lat -o turned.nc && tensor flip era.nc:orog --axis lat -o south.nc");
    sandbox.ok("tensor flip turned.nc --axis lat -o both.nc");
    sandbox
}

#[test]
fn writes_and_masks_are_paired_by_name() {
    let sandbox = with_other_layouts();
    let line = |script: &str, other: &str| {
        format!("tensor eval 'v = x.values.copy(); {script}' era.nc:orog y={other}.nc:orog")
    };
    let high_to_0 = "where(v > 150, 0, v)";
    for (change, want) in [
        ("x[:] = y", "v"),
        ("x[1:3] = y[:, 1:3]", "v"),
        ("x[..., [0, 2]] = y[[0, 2]]", "v"),
        ("x[:] = y[0]", "v[:, [0, 0, 0, 0]]"),
        ("x[y > 150] = 0", high_to_0),
        ("x[y.lat > 50] = 7", "where([[1], [0], [0], [0]], 7, v)"),
        ("x += y", "2 * v"),
        ("x[1:] -= y[:, 1:]", "v * [[1], [0], [0], [0]]"),
        ("x = x.astype(float64) + y", "2 * v"),
        ("x = divmod(x + 1, y + 1)[0]", "ones((4, 4))"),
        ("x = x * 1j < y * 1j", "zeros((4, 4), bool)"),
        ("x = add(x, 0, where=y >= 0)", "v"),
        ("x.real = y", "v"),
        ("add(y, 1, out=x)", "v + 1"),
        ("x = add(x, y, dtype=float64)", "2 * v"),
        ("multiply(x, 0, out=x, where=y > 150)", high_to_0),
        ("x = multiply(x, 0, out=v.copy(), where=y > 150)", high_to_0),
        ("copyto(x, y)", "v"),
        ("copyto(x, 0, where=y > 150)", high_to_0),
        ("putmask(x, y > 150, -y)", "where(v > 150, -v, v)"),
        ("place(x, y > 150, 0)", high_to_0),
        ("add.at(x, slice(None), y)", "2 * v"),
    ] {
        let script = format!("{change}; testing.assert_array_equal(asarray(x), {want})");
        sandbox.ok(&line(&script, "turned"));
        sandbox.refuses(&line(&script, "both"), "in both.nc: ");
    }
    for (script, other, words) in [
        ("x[y > 150]", "south", "it runs the other way"),
        ("x.isel(lat=y.lat > 30)", "south", "it runs the other way"),
        (
            "x.where(y.lat > 50, drop=True)",
            "south",
            "it runs the other way",
        ),
        ("x[y > 150]", "turned", ".transpose() one of them"),
        ("x[y.lon > 0]", "turned", "but stands for [lat]"),
        ("x[0] = y[0]; x", "turned", "the axis lat is not among"),
    ] {
        sandbox.refuses(&line(script, other), words);
    }
}

#[test]
fn writes_leave_no_false_label() {
    let sandbox = Sandbox::scientific();
    for (script, header) in [
        ("x.sort(1); x", "lat,lon,height,orog\n60.0,0,"),
        ("x.partition(1, 0); x", "lat,lon,height,orog\n0,0.0,"),
        ("x[0].sort(); x", "lat,lon,height,orog\n60.0,0,"),
        ("t = x.T; x.sort(1); t", "lon,lat,height,orog\n0,60.0,"),
    ] {
        let table = sandbox.ok(&format!("tensor eval '{script}' era.nc:orog --tidy"));
        assert!(table.starts_with(header), "{script}: {table}");
    }
    // Axis 1 is lat in one variable and lon in the other.
    let table = sandbox.ok("tensor eval 'x.sort(1); x' era.nc --tidy");
    assert!(table.contains("\n2020-01-01,0,0,"), "{table}");
    sandbox.prints(&[
        (
            r#"tensor eval 'exp(x, out=x); "units" in x.attrs' era.nc:orog"#,
            "false",
        ),
        (
            "tensor eval 'x[0] = nan; nan_to_num(x, copy=False); x.count()' era.nc:orog",
            "16",
        ),
    ]);
}

#[test]
fn geometry_follows_every_rearrangement() {
    let sandbox = Sandbox::scientific();
    for (script, same) in [
        ("moveaxis(x, 0, 1)", "eval 'swapaxes(x, 0, 1)'"),
        ("rollaxis(x, 1)", "eval 'swapaxes(x, 0, 1)'"),
        ("matrix_transpose(x)", "eval 'swapaxes(x, 2, 3)'"),
        ("x.mT", "eval 'swapaxes(x, 2, 3)'"),
        ("rot90(x)", "eval 'swapaxes(fliplr(x), 0, 1)'"),
        ("split(x, [1])[1]", "slice 1:"),
        ("array_split(x, [1], 2)[1]", "slice :,:,1:"),
        ("hsplit(x, [1])[1]", "slice :,1:"),
        ("unstack(x, axis=3)[1]", "slice :,:,:,1"),
        ("atleast_3d(x)", "slice :"),
        ("pad(x, {0: (2, 1)})[2:-1]", "slice :"),
        (
            r#"pad(x, 1, "symmetric")[1:-1, 1:-1, 1:-1, 1:-1]"#,
            "slice :",
        ),
    ] {
        let written = |step: &str| {
            sandbox.ok(&format!("tensor convert bold.nii.gz then {step} -o o.zarr && tensor info o.zarr --metadata && rm -r o.zarr"))
        };
        let got = written(&format!("eval '{script}'"));
        assert!(got.contains("sform"), "{script}: {got}");
        assert_eq!(got, written(same), "{script}");
    }
    sandbox.prints(&[(
        "tensor eval 'abs(moveaxis(x, 0, 1) - x).max()' era.nc:orog",
        "0.0",
    )]);
}

#[test]
fn a_parameter_of_xarray_that_is_not_there_is_refused_by_name() {
    let sandbox = Sandbox::scientific();
    for (call, name) in [
        ("coarsen(lat=2, side='right').mean()", "side"),
        ("sel(lat=39, method='nearest', tolerance=1)", "tolerance"),
        ("resample(time='YS', closed='right').mean()", "closed"),
    ] {
        sandbox.refuses(
            &format!(r#"tensor eval "x.{call}" era.nc:t2m"#),
            &format!("the parameter '{name}' is not supported"),
        );
    }
}

#[test]
fn a_descending_sortby_reverses_ties_as_xarray_does() {
    Sandbox::scientific().prints(&[(
        "tensor eval '(x.sortby(x.lon * 0, ascending=False).lon.values == x.lon.values[::-1]).all()' era.nc:orog",
        "true",
    )]);
}

#[test]
fn a_variable_without_time_has_no_anomaly() {
    let anomaly = "x.groupby('time.month') - x.groupby('time.month').mean()";
    Sandbox::scientific().prints(&[(
        &format!(r#"tensor eval "{anomaly}" era.nc -o o.nc && tensor abs o.nc:orog then max"#),
        "0.0",
    )]);
}

#[test]
fn dates_and_numbers_among_times_mean_what_they_do_in_xarray() {
    let sandbox = Sandbox::scientific();
    // `x` counts from 0 to 23, every 20 minutes from 2020-01-02T09:00, which is the minute 1980.
    let with_minutes = |script: &str| {
        format!(
            r#"tensor eval "x = x[:, 1, 1] * 0 + arange(24)
minutes = (x.time * 0 + 1980 + 20 * arange(24)).assign_attrs(units='minutes since 2020-01-01')
x = x.assign_coords(time=minutes)
{script}" era.nc:t2m --to json"#
        )
    };
    for (script, result) in [
        ("x.sel(time='2020-01-02T10').values", "[3.0, 4.0, 5.0]"),
        ("x.sel(time='2020-01-02T10:20').values", "4.0"),
        ("x.sel(time='2020-01-02', method='nearest').values", "0.0"),
        ("x.sel(time=x.time[1] + 20).values", "2.0"),
        ("x.sel(time=x.time.values[2]).values", "2.0"),
        (
            "x.sel(time=slice(x.time[1], x.time[2])).values",
            "[1.0, 2.0]",
        ),
        ("(x.time < '2020-01-02T10').sum()", "3"),
        ("(x.time + 900).dt.day.values[0]", "3"),
        ("'units' in (x.time - x.time.values[0]).attrs", "false"),
        ("x.sel(time=x.time[3] - 20).values", "2.0"),
        ("'units' in (x.time - floor(x.time)).attrs", "false"),
        (
            "'units' in x.assign_coords(time=x.time.values - 1980).time.attrs",
            "false",
        ),
        (
            "x.sel(time=x.time[1] + (x.time[1] - x.time[0])).values",
            "2.0",
        ),
    ] {
        sandbox.prints(&[(&with_minutes(script), result)]);
    }
    for wanted in ["2020", "slice(2000.0, None)", "float(x.time[1])"] {
        let line = with_minutes(&format!("x.sel(time={wanted})"));
        sandbox.refuses(&line, "a bare number is no date");
    }
}

#[test]
fn times_of_another_file_keep_their_epoch() {
    let sandbox = Sandbox::scientific();
    // `x` counts the days from 1 January, and `y` has 3, 4 and 5 January as 0, 1 and 2.
    let script = |last: &str| {
        format!(
            r#"tensor eval "def days(count, epoch):
    times = (x.time[:count] * 0 + arange(count)).astype(int).assign_attrs(units='days since ' + epoch)
    return (x[:count, 1, 1] * 0 + arange(count)).assign_coords(time=times)
x, y = days(9, '2020-01-01'), days(3, '2020-01-03')
({last}).values" era.nc:t2m --to json"#
        )
    };
    for last in [
        "x.sel(time=slice(y.time.min(), y.time.max()))",
        "x.sel(time=slice(y.time[0], '2020-01-05'))",
        "x.sel(time=slice(y.time.values[0], y.time.values[-1]))",
        "x.sel(time=y.time.values)",
        "x.interp(time=y.time.values)",
        "x.interp(time=[y.time[0], y.time[1], y.time[2]])",
        "x[isin(x.time.values, y.time.values)]",
        "x[searchsorted(x.time, v=y.time)]",
        "x[x.time.isin([y.time[0], y.time[1], y.time[2]])]",
        "x.sel(time=intersect1d(y.time, x.time))",
        "x.sel(time=sort(y.time.values))",
        "x[(x.time > y.time[0] - 1) & (x.time <= y.time[2])]",
        "x[:3] * 0 + interp(y.time.values, x.time.values, x.values)",
        "x[(x.time >= y.time.values[0]) & (x.time.values <= y.time.values[-1])]",
        "x[2:5].assign_coords(time=y.time.values).sel(time='2020-01')",
    ] {
        sandbox.prints(&[(&script(last), "[2.0, 3.0, 4.0]")]);
    }
    let assigned = script("x.sel(time=t)").replace(
        "\n(x.sel",
        "\nt = x.time.values[:3].copy(); t[:] = y.time.values\n(x.sel",
    );
    sandbox.prints(&[(&assigned, "[2.0, 3.0, 4.0]")]);
}

#[test]
fn a_longitude_that_is_turned_keeps_its_units_and_must_be_sorted_for_a_range() {
    let sandbox = Sandbox::scientific();
    let turned = |rest: &str| {
        format!(r#"tensor eval "x.assign_coords(lon=(x.lon + 180) % 360 - 180){rest}" era.nc:orog"#)
    };
    sandbox.prints(&[
        (&turned(".lon.units == 'degrees_east'"), "true"),
        (&turned(".sortby('lon').sel(lon=slice(-90, 90)).size"), "12"),
    ]);
    sandbox.refuses(&turned(".sel(lon=slice(-90, 90))"), "sortby('lon') first");
}

#[test]
fn a_variable_without_the_axis_needs_no_least_count() {
    Sandbox::scientific().ok(
        r#"tensor eval "x.sum('time', min_count=24)" era.nc -o o.nc && tensor diff o.nc:orog era.nc:orog"#,
    );
}

#[test]
fn a_coordinate_may_be_named_by_a_variable() {
    Sandbox::scientific().ok(
        r#"set -e; tensor eval 'x * x.lat' era.nc -o direct.nc
        tensor eval $'def scaled(a, dim): return a * a[dim]\nscaled(x, "lat")' era.nc -o o.nc; tensor diff o.nc direct.nc
        tensor eval 'f = lambda a: a * a["lat"] if a["lat"].size else a["time.month"]; f(x)' era.nc -o o.nc; tensor diff o.nc direct.nc
        tensor eval 'dims = ["lat"]; x * x[dims[0]]' era.nc -o o.nc; tensor diff o.nc direct.nc"#,
    );
}

#[test]
fn an_axis_that_xarrays_methods_have_rearranged_is_not_paired_with_the_old_order() {
    let sandbox = Sandbox::scientific();
    let line = |script: &str| format!("tensor eval \"{script}\" era.nc:orog");
    for script in [
        "x.sortby('lat').weighted(cos(deg2rad(x.lat))).mean()",
        "x.sortby('lat').where(x.lat > 30, drop=True)",
        "x.isel(lat=slice(None, None, -1)) - x",
        "x.sel(lat=[0, 20, 40, 60]).where(x > 150)",
        "x - x.roll(lon=2, roll_coords=True)",
        "x.sortby('lat').sortby(x.lat)",
        "x.sortby('lat').assign_coords(north=x.lat > 30)",
        "(x.mean() - x.sortby('lat')).where(x.lat > 30)",
        "x.sel(lat=[20, 40, 60]).where(x.sel(lat=slice(60, 20)).lat > 50)",
        "x.time.sortby('time', ascending=False).where(x.time.dt.month == 1)",
        "x.assign_coords(lon=(x.lon + 180) % 360 - 180).sortby('lon') * x",
    ] {
        sandbox.refuses(&line(script).replace(":orog", ":t2m"), "in the result of");
    }
    for (script, want) in [
        ("x.sortby('lat') - x.sortby('lat')", "0 * v"),
        ("x.sortby('lon') + x", "2 * v"),
        ("x.sortby('lat') * x.lon", "v[::-1] * x.lon.values"),
        ("x.roll(lon=1) - x", "roll(v, 1, 1) - v"),
        (
            "(y := x.sortby('lat'))[1:] - y[:-1]",
            "diff(v[::-1], axis=0)",
        ),
        ("x.sel(lat=[60, 40]) - x.sel(lat=[20, 0])", "v[:2] - v[2:]"),
        ("x[::-1] - x", "v[::-1] - v"),
        (
            "x.isel(lat=slice(1, 4)) - x.isel(lat=slice(0, 3))",
            "diff(v, axis=0)",
        ),
    ] {
        sandbox.ok(&line(&format!(
            "v = x.values; testing.assert_array_equal(({script}).values, {want})"
        )));
    }
}

#[test]
fn a_masked_scan_keeps_its_step_in_time_whichever_operand_comes_first() {
    let sandbox = Sandbox::scientific();
    for (script, output) in [("x * mask", "after"), ("mask * x", "before")] {
        let script = format!("mask = (m > 0)[..., None]; {script}");
        sandbox.ok(&format!(
            "tensor eval '{script}' bold.nii.gz m=atlas.nii.gz -o {output}.nii"
        ));
    }
    let fourth_pixdim = |file: &str| sandbox.read(file)[92..96].to_vec();
    sandbox.ok("gunzip bold.nii.gz");
    assert_ne!(fourth_pixdim("bold.nii"), 1f32.to_le_bytes());
    for file in ["after.nii", "before.nii"] {
        assert_eq!(fourth_pixdim(file), fourth_pixdim("bold.nii"));
    }
    let time_unit = |file: &str| sandbox.read(file)[123] >> 3;
    assert_eq!(time_unit("before.nii"), time_unit("bold.nii"));
}

#[test]
fn the_names_of_channels_follow_them_through_ome() {
    let sandbox = Sandbox::new();
    let script = r#"x.rename(dim_0="c").assign_coords(c=["DAPI", "GFP", "a<\"b\">&µ"])"#;
    sandbox.write("name.py", script);
    sandbox.ok(
        "set -e; tensor arange 12 --dtype u8 then reshape 3,2,2 -o plain.nc
        tensor eval -f name.py plain.nc:arr_0 -o cells.tif
        tensor convert cells.tif -o cells.h5
        tensor check cells.h5 --finite --dtype u8
        tensor flip cells.tif --axis c -o turned.tif",
    );
    sandbox.prints(&[
        ("tensor sel cells.tif c=GFP --to json", "[[4, 5], [6, 7]]"),
        ("tensor sel turned.tif c=DAPI --to json", "[[0, 1], [2, 3]]"),
        ("tensor concat cells.tif cells.tif --axis y -o o.tif; grep -ac DAPI o.tif", "1"),
        ("tensor concat cells.tif turned.tif --axis y -o o.tif; grep -ac DAPI o.tif || true", "0"),
        ("tensor eval 'stack([x[0], x[1]])' cells.tif -o o.ome.tif; grep -ac DAPI o.ome.tif || true", "0"),
        (
            "grep -ac 'Name=\"a&lt;&quot;b&quot;&gt;&amp;µ\"' turned.tif",
            "1",
        ),
    ]);
}

#[test]
fn xarrays_other_spellings_are_refused_with_ours() {
    Sandbox::scientific().refuses_each(&[
        ("tensor eval 'x.t2m - 273.15' era.nc", "x['t2m']"),
        ("tensor eval 'xr.where(x > 0, x, 0)' era.nc", "np.where"),
    ]);
}
