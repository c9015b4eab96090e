//! The `flatwater` command.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    flatwater::cli::main(std::env::args_os()).into()
}
