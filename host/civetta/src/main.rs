mod cli;

fn main() -> anyhow::Result<std::process::ExitCode> {
    civetta::plugins::serve_as_compiler();
    cli::main()
}
