//! Builds what a task needs in one run of Cargo, so that each dependency is built once, and then runs the task.

use std::env;
use std::io;
use std::path::Path;
use std::process::{Command, ExitCode, exit};

const USAGE: &str = "\
Usage: cargo xtask TASK

Tasks:
  demo [--keep]  Show Tenon buying and retiring nodes on a local control plane; --keep leaves it up for kubectl
  scale [ARGS]   Measure a release build on 5,000 nodes and 150,000 pods; --help lists the ARGS
  test [ARGS]    Run every test; ARGS go to cargo test";

/// Live tests mostly wait, so two cores carry four of them, and each holds a control plane in memory.
const TEST_THREADS: &str = "4";

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned()).collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    let outcome = match arguments[..] {
        ["demo"] | ["demo", "--keep"] => demo(&arguments[1..]),
        ["-h" | "--help" | "help"] | ["demo", "-h" | "--help"] => {
            println!("{USAGE}");
            Ok(())
        }
        ["scale", ..] => scale(&arguments[1..]),
        ["test", ..] => test(&arguments[1..]),
        _ => {
            eprintln!("error: {:?} is not a task\n\n{USAGE}", arguments.join(" "));
            return ExitCode::from(2);
        }
    };
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn demo(flags: &[&str]) -> io::Result<()> {
    run(cargo().args(["build", "--package=tenon", "--package=tenon-e2e", "--bins", "--no-default-features"]))?;
    run(Command::new(env::current_exe()?.with_file_name("demo")).args(flags))
}

fn scale(flags: &[&str]) -> io::Result<()> {
    if !flags.iter().any(|flag| matches!(flag.split('=').next(), Some("--tenon" | "-h" | "--help"))) {
        run(cargo().args(["build", "--release", "--package=tenon", "--no-default-features"]))?;
    }
    run(cargo().args(["build", "--package=tenon-e2e", "--bin=scale"]))?;
    run(Command::new(env::current_exe()?.with_file_name("scale")).args(flags))
}

fn test(arguments: &[&str]) -> io::Result<()> {
    // The live tests run the tenon binary, which cargo test need not build. These targets have the tests' features.
    run(cargo().args(["build", "--workspace", "--bins", "--tests"]))?;
    let threads = env::var_os("RUST_TEST_THREADS").unwrap_or(TEST_THREADS.into());
    run(cargo()
        .args(["test", "--workspace", "--no-fail-fast"])
        .args(arguments)
        .env("RUST_TEST_THREADS", threads)
        // A returned error says what failed. Its backtrace would only bury the daemon's log.
        .env("RUST_LIB_BACKTRACE", "0")
        .env("AWS_EC2_METADATA_DISABLED", "true"))
}

fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
    // These describe xtask. Build scripts that watch them would be run again, and all that depends on them rebuilt.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// Ends xtask with the command's status if it fails, since the command has said why.
fn run(command: &mut Command) -> io::Result<()> {
    let status = command.status().map_err(|error| io::Error::other(format!("could not run {command:?}: {error}")))?;
    if status.success() { Ok(()) } else { exit(status.code().unwrap_or(1)) }
}
