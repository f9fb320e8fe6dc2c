#[global_allocator]
static ALLOCATOR: tensor_cli::Allocator = tensor_cli::Allocator;

fn main() -> std::process::ExitCode {
    tensor_cli::main()
}
