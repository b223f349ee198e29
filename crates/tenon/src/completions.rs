//! `tenon completions`.

use clap::Command;
use clap_complete::Shell;

use crate::output;

pub fn print(shell: Shell, mut command: Command) -> anyhow::Result<()> {
    // The generator panics if it cannot write, as when its reader stops early.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "tenon", &mut script);
    output::print(|out| out.write_all(&script))
}
