//! The operating system: memory, mappings, atomic output, signals and the terminal.

mod allocator;
mod atomic;
mod atomic_folder;
mod atomic_set;
mod attributes;
mod buffer;
mod cgroup;
mod links;
mod linux;
mod mapping;
mod mark;
mod process;
mod room;
mod stream;
mod temp_path;
mod terminal;
mod undo;

pub use allocator::Allocator;
pub use atomic::AtomicFile;
pub use atomic_folder::AtomicFolder;
pub use atomic_set::AtomicSet;
pub use buffer::Buffer;
pub use cgroup::{free_memory, memory_limit};
pub use links::folder_of;
pub use linux::{
    HUGE_PAGE, grow_pipe, prefer_huge_pages, read_ahead, read_if_cached, shares_our_clock,
    stdout_file,
};
pub use mapping::Mapping;
pub use mark::{is_swap_mark, swap_mark_name};
pub use process::{FileId, default_temp_dir, is_writable, prepare_process};
pub use room::{check_room, check_size_limit, most_open_files, reserve};
pub use stream::{
    OutputStream, confirm_writes, descriptor_named, standard_input, standard_output, stdin_is_null,
};
pub use temp_path::TEMP_PREFIX;
pub use terminal::{Progress, echo, say, terminal_size};
pub use undo::{Undo, with_signals_held};

/// An environment switch that makes the tests take the portable path wherever there is a faster,
/// special one.
#[cfg(any(target_os = "linux", target_arch = "x86_64"))]
pub fn portable() -> bool {
    static PORTABLE: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        std::env::var_os("TENSOR_PORTABLE").is_some_and(|value| !value.is_empty())
    });
    *PORTABLE
}
