//! The `em` command.

fn main() -> std::process::ExitCode {
    em_cli::main()
}
