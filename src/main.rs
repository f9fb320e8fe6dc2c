fn main() -> std::process::ExitCode {
    tensor_cli::main()
}
