//! What is timed, and the targets.

#[derive(Clone, Copy)]
pub enum Target {
    /// At most this many times the time of `cp`.
    Cp(f64),
    /// At least this many times faster than the same work in Python, and than any rival.
    Peer(f64),
    /// At most the first times `cp`, and the second times faster than the faster of Python and the rival.
    CpAndPeers(f64, f64),
    /// At most 15 times as long as this line, which has a tenth of the work.
    Linear(&'static str),
    /// Measured only.
    None,
}

pub struct Job {
    pub name: &'static str,
    pub line: &'static str,
    /// The same work in Python, if that is timed too. What `S` saves must equal `out.npy`, and
    /// what `C` saves must be close to it.
    pub numpy: &'static str,
    /// The same work by another program, such as CDO, which writes `rival.nc`. Empty if there is none.
    pub rival: &'static str,
    /// What the line finds in `script.py`.
    pub script: &'static str,
    pub target: Target,
    /// The exit status that the line must give.
    pub status: i32,
}

const fn job(name: &'static str, line: &'static str, numpy: &'static str, target: Target) -> Job {
    Job {
        name,
        line,
        numpy,
        rival: "",
        script: "",
        target,
        status: 0,
    }
}

/// A `diff` that finds a difference, and looks for its cause.
const fn failing(name: &'static str, line: &'static str, target: Target) -> Job {
    Job {
        status: 1,
        ..job(name, line, "", target)
    }
}

impl Job {
    const fn beside(self, rival: &'static str) -> Self {
        Self { rival, ..self }
    }
}

/// `eval`, beside the same text in Python with `m.npy` as `x`. The text has no spaces. The two
/// results need only be close.
macro_rules! same_text {
    ($name:literal, $statements:expr, $result:literal, $target:expr) => {
        job(
            $name,
            concat!("eval ", $statements, $result, " m.npy -o out.npy"),
            concat!(
                "from numpy import *; x = L('m'); ",
                $statements,
                "C(",
                $result,
                ")"
            ),
            $target,
        )
    };
}

/// A script, beside the same text in Python. It is the file `script.py`, so it may have spaces and lines.
macro_rules! script {
    ($name:literal, $statements:expr, $result:literal, $speedup:literal) => {
        Job {
            script: concat!("from numpy import *\n", $statements, "\n", $result),
            ..job(
                $name,
                "eval -f script.py m.npy -o out.npy",
                concat!(
                    "from numpy import *\nx = L('m')\n",
                    $statements,
                    "\nC(",
                    $result,
                    ")"
                ),
                Target::Peer($speedup),
            )
        }
    };
}

macro_rules! times_8 {
    ($text:expr) => {
        concat!($text, $text, $text, $text, $text, $text, $text, $text)
    };
}

/// 64 layers of a network, in 256 statements, on the values `h` with the weights `w`.
macro_rules! layers {
    ($inputs:literal) => {
        concat!(
            $inputs,
            times_8!(times_8!(
                "c=h-h.mean(-1,keepdims=True);n=c/sqrt(c.var(-1,keepdims=True)+1e-5);\
                 a=tanh(n@w);h=h+a/64;"
            ))
        )
    };
}

const CP: Target = Target::Cp(1.0);
const MEMBERS: Target = Target::Cp(1.5);

/// Each file, and the command that makes it. Values are near 1, so that products neither overflow
/// nor vanish.
#[rustfmt::skip]
pub const INPUTS: &[(&str, &str)] = &[
    ("m.npy", "random 8192,8192 --dtype f32 then mul 0.02 then add 0.99"),
    ("near.npy", "mul m.npy 1.0000001"),
    ("ids.npy", "random 8192 then mul 8192 then cast i64"),
    ("odd.npy", "reshape m.npy -1 then slice :67104197 then reshape 6007,11171"),
    ("wide.npy", "reshape m.npy 4,-1"),
    ("nchw.npy", "reshape m.npy 64,64,128,128"),
    ("u8.npy", "random 16384,16384 --dtype f32 then mul 256 then cast u8"),
    ("rgb.npy", "reshape u8.npy -1 then slice :268391424 then reshape 1783,224,224,3"),
    ("f16.npy", "cast m.npy f16 then tile 2,1"),
    ("f64.npy", "slice m.npy :4096 then cast f64"),
    ("c128.npy", "slice m.npy :4096,:4096 then cast c128"),
    ("coarse.npy", "mul m.npy 100 then round then div 100"),
    ("zero.npy", "mul m.npy 0"),
    ("scaled.npy", "mul m.npy 1.001"),
    ("double.npy", "mul m.npy 2"),
    ("masked.npy", "slice-assign m.npy :,::2 -inf"),
    ("f16-scaled.npy", "mul f16.npy 1.003"),
    ("f64-scaled.npy", "mul f64.npy 1.001 then add 0.001"),
    ("c128-scaled.npy", "mul c128.npy 1.001 then add 0.001"),
    ("u8-clipped.npy", "clip u8.npy 9 200"),
    ("i64.npy", "mul f64.npy 1e18 then cast i64"),
    ("i64-clipped.npy", "minimum i64.npy 1000000000000000000"),
    ("fortran.npy", "convert m.npy # False -> True"),
    ("swapped.npy", "convert m.npy # <f4 -> >f4"),
    ("small.npy", "slice m.npy 0,:10"),
    ("t.npy", "random 5000,1000 --normal"),
    ("t.json", "convert t.npy"),
    ("t.csv", "convert t.npy"),
    ("m.npz", "convert m.npy"),
    ("rows.npz", "split m.npy"),
    ("rows.safetensors", "split m.npy"),
    ("m.safetensors", "reshape m.npy 256,512,512 then split"),
    ("base.safetensors", "reshape m.npy 4,4,2048,2048 then split --names 00,01,02,03 then split --names k.weight,o.weight,q.weight,v.weight"),
    ("half.safetensors", "reshape f16.npy 8,4,2048,2048 then cast bf16 then split --names 00,01,02,03,04,05,06,07 then split --names k.weight,o.weight,q.weight,v.weight"),
    ("tenth.npy", "slice m.npy :819"),
    ("tall.csv", "reshape t.npy -1,10"),
    ("tenth.csv", "reshape t.npy -1,10 then slice :50000"),
    ("tall.jsonl", "reshape t.npy -1,10"),
    ("tenth.jsonl", "reshape t.npy -1,10 then slice :50000"),
    ("many.npz", "zeros 200000,4 then split"),
    ("tenth.npz", "zeros 20000,4 then split"),
    ("big.npy", "random 25907,25907 --dtype f32 then mul 0.02 then add 0.99"),
    ("rows.npy", "random 25907 then mul 25907 then cast i64"),
];

#[rustfmt::skip]
pub const GROUPS: &[(&str, &[Job])] = &[
    ("core", &[
        job("copy", "convert m.npy -o out.npy", "S(L('m'))", CP),
        job("reverse both axes", "slice m.npy ::-1,::-1 -o out.npy", "S(L('m')[::-1, ::-1])", CP),
        job("steps 2 and -3", "slice m.npy 1::2,::-3 -o out.npy", "S(L('m')[1::2, ::-3])", Target::Cp(0.5)),
        job("transpose", "transpose m.npy -o out.npy", "S(L('m').T)", CP),
        job("transpose 6007 × 11171", "transpose odd.npy -o out.npy", "S(L('odd').T)", CP),
        job("NCHW to NHWC", "permute nchw.npy 0,2,3,1 -o out.npy", "S(L('nchw').transpose(0, 2, 3, 1))", CP),
        job("uint8 HWC to CHW", "permute rgb.npy 0,3,1,2 -o out.npy", "S(L('rgb').transpose(0, 3, 1, 2))", CP),
        job("broadcast a column", "slice m.npy :,:1 then broadcast 8192,8192 -o out.npy", "S(np.broadcast_to(L('m')[:, :1], (8192, 8192)))", CP),
        job("cumsum along rows", "cumsum m.npy -o out.npy", "S(np.cumsum(L('m'), 1))", CP),
        job("cumsum down columns", "cumsum m.npy --axis 0 -o out.npy", "S(np.cumsum(L('m'), 0))", CP),
        job("cumprod", "cumprod m.npy -o out.npy", "S(np.cumprod(L('m'), 1))", CP),
        job("tril", "tril m.npy -o out.npy", "S(np.tril(L('m')))", CP),
        job("gather rows", "gather m.npy ids.npy -o out.npy", "S(np.take(L('m'), L('ids'), 0))", CP),
        job("gather columns", "gather m.npy ids.npy --axis 1 -o out.npy", "S(np.take(L('m'), L('ids'), 1))", CP),
        job("slice-assign", "slice-assign m.npy ::-2,100: 0 -o out.npy", "a = np.array(L('m')); a[::-2, 100:] = 0; S(a)", CP),
        job("chain of four", "slice m.npy ::-1 then permute 1,0 then cumsum then triu -o out.npy", "S(np.triu(np.cumsum(L('m')[::-1].T, 1)))", Target::Cp(1.5)),
        job("a tiny file", "slice small.npy 0:5:-1 -o out.npy", "S(L('small')[4::-1])", Target::Peer(30.0)),
        job("print the corners", "print m.npy", "print(L('m'))", Target::Peer(30.0)),
        job("read JSON", "convert t.json -o out.npy", "import orjson; S(np.array(orjson.loads(open('t.json', 'rb').read())))", Target::Peer(4.0)),
        job("write JSON", "convert t.npy -o out.json", "import orjson; open('want.json', 'wb').write(orjson.dumps(np.load('t.npy'), option=orjson.OPT_SERIALIZE_NUMPY))", Target::Peer(2.0)),
    ]),
    ("compute", &[
        job("cast to float16", "cast m.npy f16 -o out.npy", "S(L('m').astype('f2'))", Target::Cp(0.7)),
        job("cast to bfloat16", "cast m.npy bf16 -o out.npy", "", Target::Cp(0.7)),
        job("cast to uint8", "cast m.npy u8 -o out.npy", "S(L('m').astype('u1'))", CP),
        job("sub, then div", "sub m.npy 0.5 then div 3 -o out.npy", "S((L('m') - 0.5) / 3)", CP),
        job("concat to 384 MiB", "slice m.npy :,:4096 then concat m.npy --axis 1 -o out.npy", "S(np.concatenate([L('m')[:, :4096], L('m')], 1))", Target::Cp(1.5)),
        job("sum", "sum m.npy -o out.npy", "S(L('m').sum(dtype='f8').astype('f4'))", Target::Cp(0.4)),
        job("max down columns", "max m.npy --axis 0 -o out.npy", "S(L('m').max(0))", Target::Cp(0.4)),
        job("argmax along rows", "argmax m.npy --axis 1 -o out.npy", "S(L('m').argmax(1))", Target::Cp(0.4)),
        job("argmax down columns", "argmax m.npy --axis 0 -o out.npy", "S(L('m').argmax(0))", Target::Cp(0.4)),
        job("std along rows", "std m.npy --axis 1", "L('m').std(1)", Target::Cp(0.4)),
        job("std down columns", "std m.npy --axis 0", "L('m').std(0)", Target::Cp(0.4)),
        job("mean of each channel", "mean nchw.npy --axis 0,2,3", "L('nchw').mean((0, 2, 3))", Target::Cp(0.4)),
        job("max of uint8", "max u8.npy -o out.npy", "S(L('u8').max())", Target::Cp(0.4)),
        job("sum of uint8", "sum u8.npy -o out.npy", "S(L('u8').sum())", Target::Cp(0.4)),
        job("max of 4 columns", "reshape m.npy -1,4 then max --axis 0", "L('m').reshape(-1, 4).max(0)", Target::Cp(0.4)),
        job("max of Fortran order", "max fortran.npy -o out.npy", "S(L('fortran').max())", Target::Cp(0.4)),
        job("sum of Fortran order", "sum fortran.npy", "L('fortran').sum(dtype='f8')", Target::Cp(0.4)),
    ]),
    ("chains", &[
        job("centre rows", "mean m.npy --axis 1 --keepdims then sub m.npy -o out.npy", "x = L('m'); S(x.mean(1, 'f8', keepdims=True).astype('f4') - x)", CP),
        job("centre long rows", "mean wide.npy --axis 1 --keepdims then sub wide.npy -o out.npy", "", Target::Cp(1.3)),
        job("centre all", "mean m.npy then sub m.npy -o out.npy", "x = L('m'); S(x.mean(dtype='f8').astype('f4') - x)", Target::Cp(1.3)),
        job("log", "log m.npy -o out.npy", "", CP),
        job("exp", "exp m.npy -o out.npy", "", CP),
        job("nonzero", "gt m.npy 1.009 then nonzero -o out.npy", "S(np.argwhere(L('m') > 1.009))", CP),
        job("moving mean of 9", "windows m.npy 9 then mean --axis -1 -o out.npy", "", Target::Cp(2.0)),
        job("transpose in 16 MiB", "transpose m.npy --memory 16MiB -o out.npy", "S(L('m').T)", Target::Cp(1.5)),
        job("transpose, then delete rows, in 16 MiB", "transpose m.npy then abs then delete [1,3] --axis 0 --memory 16MiB -o out.npy", "S(np.delete(abs(L('m').T), [1, 3], 0))", Target::Cp(2.5)),
    ]),
    ("inspect", &[
        job("diff", "diff m.npy near.npy --rtol 1e-5", "assert np.allclose(L('m'), L('near'), 1e-5, 0)", Target::Cp(0.7)),
        job("stats", "stats m.npy --json", "a = L('m'); print(a.min(), a.max(), a.mean(), a.std(), np.isnan(a).sum())", Target::Cp(0.6)),
        job("stats with its histogram", "stats m.npy", "", Target::Cp(0.6)),
        job("check --finite", "check m.npy --finite", "assert np.isfinite(L('m')).all()", Target::Cp(0.4)),
        job("hash", "hash m.npy", "", Target::None),
        job("plot", "plot m.npy", "", Target::None),
    ]),
    ("diff", &[
        job("diff, identical", "diff m.npy m.npy", "", Target::Cp(0.7)),
        job("diff, quantised", "diff coarse.npy m.npy --atol 0.01", "", Target::Cp(0.7)),
        job("diff, many ties", "diff zero.npy m.npy --atol 2", "", Target::Cp(0.7)),
        job("diff, half of it infinite", "diff masked.npy masked.npy", "", Target::Cp(0.7)),
        job("diff --ulp", "diff near.npy m.npy --ulp 2", "", Target::Cp(0.7)),
        job("diff --min-cosine", "diff coarse.npy m.npy --min-cosine 0.999", "", Target::Cp(0.7)),
        failing("diff, failing", "diff scaled.npy m.npy", CP),
        failing("diff, failing with a hint", "diff double.npy m.npy", CP),
        failing("diff, failing --ulp", "diff coarse.npy m.npy --ulp 2", CP),
        failing("diff, failing --max-rel-l2", "diff coarse.npy m.npy --max-rel-l2 1e-4", CP),
        failing("diff, failing --min-cosine", "diff coarse.npy m.npy --min-cosine 0.9999999", CP),
        failing("diff, failing on infinities", "diff masked.npy m.npy", CP),
        failing("diff, failing float16", "diff f16-scaled.npy f16.npy", CP),
        failing("diff, failing float64", "diff f64-scaled.npy f64.npy", CP),
        failing("diff, failing complex128", "diff c128-scaled.npy c128.npy", CP),
        failing("diff, failing uint8", "diff u8-clipped.npy u8.npy", CP),
        failing("diff, failing int64", "diff i64-clipped.npy i64.npy", CP),
    ]),
    ("formats", &[
        job("read Parquet", "convert m.parquet:v -o out.npy", "import pyarrow.parquet as pq; S(pq.read_table('m.parquet')['v'].combine_chunks().flatten().to_numpy().reshape(-1, 512))", Target::Peer(3.0)),
        job("reverse an .npz member", "slice m.npz:arr_0 ::-1 -o out.npy", "S(np.load('m.npz')['arr_0'][::-1])", CP),
        job("transpose an .npz member", "transpose m.npz:arr_0 -o out.npy", "S(np.load('m.npz')['arr_0'].T)", CP),
        job("read CSV", "convert t.csv -o out.npy", "S(np.loadtxt('t.csv', delimiter=','))", Target::Peer(5.0)),
    ]),
    ("members", &[
        job("convert 8192 members", "convert rows.npz -o out.safetensors", "", MEMBERS),
        job("8192 members into an .npz", "convert rows.safetensors -o out.npz", "", MEMBERS),
        job("cast 8192 members", "cast rows.npz f16 -o out.npz", "", MEMBERS),
        job("diff 8192 members", "diff rows.npz rows.safetensors", "", MEMBERS),
        job("hash 8192 members", "hash rows.npz", "", MEMBERS),
        job("stats of 8192 members", "stats rows.npz --json", "", MEMBERS),
        job("stack 8192 members", "stack rows.npz -o out.npy", "S(np.stack(list(np.load('rows.npz').values())))", MEMBERS),
        job("stack 8192 members as columns", "stack rows.npz --axis 1 -o out.npy", "S(np.stack(list(np.load('rows.npz').values()), 1))", Target::None),
    ]),
    ("models", &[
        job("cast a model", "cast m.safetensors f16 -o out.safetensors", "", Target::Cp(0.7)),
        job("cast a model to 8 bits", "cast m.safetensors e4m3 -o out.safetensors", "", Target::Cp(0.7)),
        job("edit some members", "transpose m.safetensors --only *7 -o out.safetensors", "", CP),
        job("average two models", "eval (x+y)/2 m.safetensors y=m.safetensors -o out.safetensors", "", Target::Cp(1.2)),
        job("pair a model by content", "rename m.safetensors ^ x then diff m.safetensors --pair-by content", "", Target::None),
        job("quantise to q8_0", "quantize m.npy q8_0 -o out.gguf", "", Target::Cp(0.55)),
        job("merge a LoRA of rank 16", "lora base.safetensors adapter -o out.safetensors", "", Target::Cp(1.2)),
        job("the same into bfloat16", "lora half.safetensors deeper -o out.safetensors", "", Target::Cp(1.2)),
        job("dequantise Q4_0", "convert m.gguf:m -o out.npy", "", CP),
    ]),
    ("chunked", &[
        job("read Zarr", "convert m.zarr -o out.npy", "S(Z('m.zarr').read().result())", Target::Peer(1.5)),
        job("transpose Zarr in 64 MiB", "transpose m.zarr --memory 64MiB -o out.npy", "S(Z('m.zarr').T.read().result())", Target::Peer(1.3)),
        job("write Zarr", "convert m.npy --chunks 1024,1024 -o out.zarr", "W('want.zarr', L('m'), 1024, 1024)", Target::Peer(1.3)),
        job("rechunk rows to columns in 32 MiB", "convert rows.zarr --chunks 8192,64 --memory 32MiB -o out.zarr", "W('want.zarr', Z('rows.zarr'), 8192, 64)", Target::None),
        job("plain HDF5", "convert m.h5:plain -o out.npy", "S(H('m.h5')['plain'][...])", CP),
        job("deflated HDF5", "convert m.h5:deflated -o out.npy", "S(H('m.h5')['deflated'][...])", Target::Peer(2.5)),
        job("its mean down columns in 16 MiB", "mean m.h5:deflated --axis 0 --memory 16MiB -o out.npy", "C(H('m.h5')['deflated'][...].mean(0))", Target::Peer(2.5)),
    ]),
    ("writers", &[
        job("plain NetCDF", "convert m.npy -o out.nc", "", Target::Cp(0.8)),
        job("deflated NetCDF", "convert m.npy --codec gzip:1 -o out.nc", "import xarray as xr; xr.DataArray(L('m'), name='m').to_netcdf('peer.nc', encoding={'m': dict(zlib=True, complevel=1)})", Target::Peer(3.0)),
        job("deflated TIFF", "convert m.npy --codec gzip:1 -o out.tif", "import tifffile; tifffile.imwrite('peer.tif', L('m'), compression='zlib', compressionargs={'level': 1}, maxworkers=2)", Target::Peer(1.2)),
        job("gzipped NIfTI", "convert m.npy -o out.nii.gz", "import nibabel; nibabel.save(nibabel.Nifti1Image(L('m'), np.eye(4)), 'peer.nii.gz')", Target::Peer(4.0)),
    ]),
    ("large-chunked", &[
        job("read Zarr", "convert big.zarr -o out.npy", "S(Z('big.zarr').read().result())", Target::None),
        job("write Zarr", "convert big.npy --chunks 1024,1024 -o out.zarr", "W('want.zarr', L('big'), 1024, 1024)", Target::None),
        job("rechunk to columns", "convert big.zarr --chunks=-1,64 -o out.zarr", "", Target::None),
        job("plain HDF5", "convert big.h5:plain -o out.npy", "S(H('big.h5')['plain'][...])", Target::None),
        job("deflated HDF5", "convert big.h5:deflated -o out.npy", "S(H('big.h5')['deflated'][...])", Target::None),
    ]),
    ("growth", &[
        job("500,000 lines of CSV", "convert tall.csv --memory 16MiB -o out.npy", "", Target::Linear("convert tenth.csv --memory 16MiB -o out.npy")),
        job("500,000 JSON Lines", "convert tall.jsonl --memory 16MiB -o out.npy", "", Target::Linear("convert tenth.jsonl --memory 16MiB -o out.npy")),
        job("piped bytes of unknown length", "convert m.npy --to raw | convert --raw f32:-1 --memory 16MiB -o out.npy", "", Target::Linear("convert tenth.npy --to raw | convert --raw f32:-1 --memory 16MiB -o out.npy")),
        job("200,000 members paired by name", "add many.npz many.npz -o out.npz", "", Target::Linear("add tenth.npz tenth.npz -o out.npz")),
    ]),
    ("shapes", &[
        job("transpose uint8", "transpose u8.npy -o out.npy", "S(L('u8').T)", CP),
        job("transpose float16", "transpose f16.npy -o out.npy", "S(L('f16').T)", CP),
        job("transpose float64", "transpose f64.npy -o out.npy", "S(L('f64').T)", CP),
        job("transpose complex128", "transpose c128.npy -o out.npy", "S(L('c128').T)", CP),
        job("transpose tall, 4 columns", "reshape m.npy -1,4 then transpose -o out.npy", "S(L('m').reshape(-1, 4).T)", CP),
        job("transpose tall, 64 columns", "reshape m.npy -1,64 then transpose -o out.npy", "S(L('m').reshape(-1, 64).T)", CP),
        job("transpose tall uint8, 16 columns", "reshape u8.npy -1,16 then transpose -o out.npy", "S(L('u8').reshape(-1, 16).T)", CP),
        job("transpose wide, 4 rows", "reshape m.npy 4,-1 then transpose -o out.npy", "S(L('m').reshape(4, -1).T)", CP),
        job("transpose wide, 64 rows", "reshape m.npy 64,-1 then transpose -o out.npy", "S(L('m').reshape(64, -1).T)", CP),
        job("transpose wide uint8, 16 rows", "reshape u8.npy 16,-1 then transpose -o out.npy", "S(L('u8').reshape(16, -1).T)", CP),
        job("transpose a cube", "reshape m.npy 512,256,512 then transpose -o out.npy", "S(L('m').reshape(512, 256, 512).T)", CP),
        job("permute rank 5", "reshape m.npy 32,32,64,32,32 then permute 3,0,4,2,1 -o out.npy", "S(L('m').reshape(32, 32, 64, 32, 32).transpose(3, 0, 4, 2, 1))", CP),
        job("transpose rank 6", "reshape m.npy 16,16,32,32,16,16 then transpose -o out.npy", "S(L('m').reshape(16, 16, 32, 32, 16, 16).T)", CP),
        job("turn RGB images", "permute rgb.npy 0,2,1,3 -o out.npy", "S(L('rgb').transpose(0, 2, 1, 3))", CP),
        job("mirror RGB images", "flip rgb.npy --axis 2 -o out.npy", "S(L('rgb')[:, :, ::-1])", CP),
        job("gather RGB to BGR", "gather rgb.npy 2,1,0 --axis 3 -o out.npy", "S(L('rgb')[..., ::-1])", CP),
        job("gather uint8 columns", "gather u8.npy ids.npy --axis 1 -o out.npy", "S(np.take(L('u8'), L('ids'), 1))", CP),
        job("Fortran order to C", "convert fortran.npy -o out.npy", "S(L('fortran'))", CP),
        job("gather rows of Fortran order", "gather fortran.npy ids.npy -o out.npy", "S(np.take(L('fortran'), L('ids'), 0))", CP),
        job("cumsum down Fortran order", "cumsum fortran.npy --axis 0 -o out.npy", "S(np.cumsum(L('fortran'), 0))", CP),
        job("transpose big-endian", "transpose swapped.npy -o out.npy", "S(L('swapped').T.astype('<f4'))", CP),
        job("cumsum, then transpose", "cumsum m.npy --axis 0 then transpose -o out.npy", "S(np.cumsum(L('m'), 0).T)", Target::Cp(1.5)),
        job("one long cumsum", "reshape m.npy -1 then cumsum -o out.npy", "S(np.cumsum(L('m')))", CP),
        job("cumsum up columns", "cumsum m.npy --axis 0 --reverse -o out.npy", "S(np.cumsum(L('m')[::-1], 0)[::-1])", CP),
        job("cumsum of float16", "cumsum f16.npy -o out.npy", "", CP),
        job("a pipe of three commands", "slice m.npy :,::-1 -o - | cumsum -o - | tril -o out.npy", "S(np.tril(np.cumsum(L('m')[:, ::-1], 1)))", Target::None),
    ]),
    ("order", &[
        job("sort rows", "sort m.npy -o out.npy", "S(np.sort(L('m')))", Target::Peer(1.2)),
        job("sort columns", "sort m.npy --axis 0 -o out.npy", "S(np.sort(L('m'), 0))", Target::Peer(1.2)),
        job("sort everything", "reshape m.npy -1 then sort -o out.npy", "S(np.sort(L('m'), None))", Target::Peer(1.0)),
        job("sort rows of 4", "reshape m.npy -1,4 then sort -o out.npy", "S(np.sort(L('m').reshape(-1, 4)))", Target::Peer(1.2)),
        job("sort 4 long columns", "reshape m.npy -1,4 then sort --axis 0 -o out.npy", "S(np.sort(L('m').reshape(-1, 4), 0))", Target::Peer(1.0)),
        job("sort rows of float64", "sort f64.npy -o out.npy", "S(np.sort(L('f64')))", Target::Peer(1.2)),
        job("argsort rows", "argsort m.npy -o out.npy", "S(np.argsort(L('m'), kind='stable'))", Target::Peer(6.0)),
        job("median of columns", "median m.npy --axis 0 -o out.npy", "S(np.median(L('m'), 0))", Target::Peer(4.0)),
        job("median of everything", "median m.npy -o out.npy", "S(np.median(L('m')))", Target::Peer(1.0)),
        job("top 5 of each row", "topk m.npy 5 -o out.npz", "", Target::Cp(0.5)),
        job("unique uint8", "unique u8.npy -o out.npy", "S(np.unique(L('u8')))", Target::Peer(1.0)),
    ]),
    ("eval", &[
        same_text!("polynomial", "", "3*x**2-2*x+sin(x)", CP),
        same_text!("softmax by hand", "e=exp(x-x.max(-1,keepdims=True));", "e/e.sum(-1,keepdims=True)", Target::Cp(1.2)),
        same_text!("layer norm", "", "(x-x.mean(-1,keepdims=True))/sqrt(x.var(-1,keepdims=True)+1e-5)", Target::Cp(1.2)),
        same_text!("standardise columns", "", "(x-x.mean(0))/x.std(0)", Target::Cp(1.5)),
        same_text!("symmetrise", "", "(x+x.T)/2", Target::Cp(1.5)),
        same_text!("pick by a mask", "", "x[x>1]", CP),
        job("pick uint8 by a mask", "eval x[x>127] u8.npy -o out.npy", "x = L('u8'); S(x[x > 127])", CP),
        same_text!("assign by a mask", "x=x.copy();x[x>1]=0;", "x", CP),
        same_text!("mean without NaN", "", "nanmean(x,1)", Target::Cp(0.5)),
        same_text!("length of each row", "", "linalg.norm(x,axis=1)", Target::Cp(0.4)),
        same_text!("matrix times vector", "", "x@x[0]", Target::Cp(0.4)),
        same_text!("matmul 4096", "", "x[:4096,:4096]@x[4096:,4096:]", Target::Peer(0.8)),
        same_text!("64 layers of 16 × 64", layers!("h=(x[:16,:64]-1)*100;w=x[-64:,:64]-1;"), "h", Target::Peer(1.0)),
        same_text!("64 layers of 512 × 512", layers!("h=(x[:512,:512]-1)*100;w=x[-512:,:512]-1;"), "h", Target::Peer(1.0)),
    ]),
    ("labelled", &[
        job("monthly climatology", "mean t.nc --by time.month -o out.npy", "C(D('t').t.groupby('time.month').mean())", Target::CpAndPeers(0.5, 2.0)).beside("cdo -s -P 2 ymonmean t.nc rival.nc"),
        job("area mean", "mean t.nc --axis lat,lon --weights area -o out.npy", "t = D('t').t; C(t.weighted(np.cos(np.deg2rad(t.lat))).mean(('lat', 'lon')))", Target::CpAndPeers(0.45, 2.0)).beside("cdo -s -P 2 fldmean t.nc rival.nc"),
        job("anomaly", "eval g=x.groupby('time.month');g-g.mean() t.nc:t -o out.npy", "g = D('t').t.groupby('time.month'); C(g - g.mean())", Target::CpAndPeers(1.3, 2.0)).beside("cdo -s -L -P 2 ymonsub t.nc -ymonmean t.nc rival.nc"),
        job("monthly means, packed and deflated", "mean packed.nc --every MS -o out.npy", "C(D('packed').t.resample(time='MS').mean())", Target::Peer(2.0)).beside("cdo -s -P 2 monmean packed.nc rival.nc"),
        job("join two records", "concat t.nc t.nc -o out.npy", "import xarray; S(xarray.concat([D('t').t] * 2, 'time'))", Target::CpAndPeers(2.0, 2.0)).beside("ncrcat -O -h t.nc t.nc rival.nc"),
    ]),
    ("together", &[
        same_text!("min, max and mean", "", "stack([x.min(),x.max(),x.mean()])", Target::Cp(0.45)),
        job("nanstd of columns", "eval nanstd(x,0) m.npy -o out.npy", "C(np.nanstd(L('m'), 0, np.float64).astype('f4'))", Target::Cp(0.5)),
        same_text!("histogram", "", "histogram(x,64,(0.5,1.5))[0]", Target::Cp(0.8)),
        same_text!("sum by label", "", "bincount((x*1e4).astype(int32).ravel()%50,x.ravel())", Target::Cp(1.2)),
        same_text!("five-point stencil", "", "x[:-2,1:-1]+x[2:,1:-1]+x[1:-1,:-2]+x[1:-1,2:]-3*x[1:-1,1:-1]", Target::Cp(0.9)),
        job("rows, columns and extremes", "eval (x.sum(1),x.mean(0),x.min(),x.max()) m.npy -o out.npz", "", Target::Cp(0.6)),
        job("greatest of 3 × 3", "eval sliding_window_view(x,(3,3)).max((2,3)) m.npy -o out.npy", "", CP),
    ]),
    ("science", &[
        script!("100 steps of heat", "u = x[:2048, :2048].copy()\nfor step in range(100):\n    u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])", "u", 4.0),
        script!("Gaussian blur", "from scipy.ndimage import gaussian_filter", "gaussian_filter(x, 2)", 10.0),
        script!("3 × 3 median", "from scipy.ndimage import median_filter", "median_filter(x, 3)", 40.0),
        script!("spectrum of each row", "from scipy.fft import rfft", "abs(rfft(x, workers=-1))", 2.0),
        script!("filter each row", "from scipy.signal import butter, sosfiltfilt", "sosfiltfilt(butter(4, 0.1, output='sos'), x)", 5.0),
        script!("solve 2048", "a = x[:2048, :2048].astype(float64) - 1; a = a @ a.T + eye(2048)", "linalg.solve(a, x[:2048, :8])", 1.0),
        script!("eigenvalues 2048", "a = x[:2048, :2048].astype(float64) - 1; a = a @ a.T + eye(2048)", "linalg.eigvalsh(a)", 0.8),
        script!("a loop over single elements", "a = x[:500, :1000].astype(float64)\nfor i in range(1, 500):\n    for j in range(1, 1000):\n        a[i, j] += 0.25 * a[i - 1, j] + 0.5 * a[i, j - 1]", "a", 1.0),
        script!("a loop over small arrays", "p = x[:16, :3].astype(float64)\nfor step in range(50000):\n    p = 0.5 * p + sqrt((p * p).sum(0)) / 9", "p", 1.0),
    ]),
    ("large", &[
        job("monthly climatology", "mean long.nc --by time.month -o out.npy", "", Target::Cp(0.5)).beside("cdo -s -P 2 ymonmean long.nc rival.nc"),
        job("anomaly", "eval g=x.groupby('time.month');g-g.mean() long.nc:t -o out.npy", "", Target::Cp(1.5)),
        job("reverse both axes", "slice big.npy ::-1,::-1 -o out.npy", "S(L('big')[::-1, ::-1])", Target::Cp(1.2)),
        job("cumsum down columns", "cumsum big.npy --axis 0 -o out.npy", "S(np.cumsum(L('big'), 0))", Target::Cp(1.2)),
        job("gather rows", "gather big.npy rows.npy -o out.npy", "S(np.take(L('big'), L('rows'), 0))", Target::Cp(1.2)),
        job("transpose", "transpose big.npy -o out.npy", "S(L('big').T)", Target::Cp(2.5)),
        job("cumsum down, then transpose", "cumsum big.npy --axis 0 then transpose -o out.npy", "S(np.cumsum(L('big'), 0).T)", Target::Cp(4.0)),
        job("cumsum along, then transpose", "cumsum big.npy then transpose -o out.npy", "S(np.cumsum(L('big'), 1).T)", Target::Cp(4.0)),
        job("chain of four", "slice big.npy ::-1 then permute 1,0 then cumsum then triu -o out.npy", "S(np.triu(np.cumsum(L('big')[::-1].T, 1)))", Target::Cp(4.0)),
    ]),
];

/// Inputs that their format's own library writes: the name, the file that it is made from, and how.
#[rustfmt::skip]
pub const PEER_INPUTS: &[(&str, &str, &str)] = &[
    ("m.zarr", "m.npy", "W('m.zarr', L('m'), 1024, 1024)"),
    ("rows.zarr", "m.npy", "W('rows.zarr', L('m'), 64, 8192)"),
    ("big.zarr", "big.npy", "W('big.zarr', L('big'), 1024, 1024)"),
    ("t.nc", "m.npy", "write_climate('t', L('m'), 1024)"),
    ("long.nc", "big.npy", "write_climate('long', L('big'), 10240)"),
    ("packed.nc", "m.npy", "write_climate('packed', L('m'), 1024, dtype='i2', scale_factor=np.float32(0.01), add_offset=np.float32(280), _FillValue=-32768, zlib=True, complevel=1)"),
    ("m.parquet", "m.npy", "import pyarrow as pa, pyarrow.parquet as pq; pq.write_table(pa.table({'v': pa.FixedSizeListArray.from_arrays(L('m').ravel(), 512)}), 'm.parquet', row_group_size=8192)"),
    ("adapter", "m.npy", "write_adapter('adapter', 4)"),
    ("deeper", "m.npy", "write_adapter('deeper', 8)"),
    ("m.h5", "m.npy", "write_hdf5('m')"),
    ("big.h5", "big.npy", "write_hdf5('big')"),
];
