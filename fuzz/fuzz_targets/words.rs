#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| tensor_cli::fuzz::words(data));
