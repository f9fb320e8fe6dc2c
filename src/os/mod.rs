//! The operating system: memory, mappings, atomic output, signals and the terminal.

mod allocator;
mod atomic;
mod buffer;
mod linux;
mod litter;
mod mapping;
mod process;
mod stream;
mod terminal;

pub use atomic::{AtomicFile, AtomicFolder, check_room, check_size_limit, folder_of, reserve};
pub use buffer::Buffer;
pub use linux::{
    HUGE_PAGE, empty_stdout_path, grow_pipe, prefer_huge_pages, read_ahead, read_if_cached,
};
pub use litter::LITTER_PREFIX;
pub use mapping::Mapping;
pub use process::{FileId, is_writable, prepare_process};
pub use stream::{Stream, confirm_writes, standard_input, standard_output, stdin_is_null};
pub use terminal::{Progress, say, terminal_size};

/// An environment switch that makes the tests take the portable path wherever there is a faster,
/// special one.
pub fn portable() -> bool {
    static PORTABLE: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        std::env::var_os("TENSOR_PORTABLE").is_some_and(|value| !value.is_empty())
    });
    *PORTABLE
}
