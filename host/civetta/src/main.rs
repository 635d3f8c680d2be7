mod cli;

fn main() -> anyhow::Result<std::process::ExitCode> {
    cli::main()
}
