//! Child processes that cannot outlive their owner.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::eventually;

/// Killed when dropped. If this process dies with no chance to drop it, the watchdog kills it.
pub(crate) struct Process {
    child: Child,
    /// Shares the child's process group, and kills the group when its input, a pipe from this process, closes.
    watchdog: Child,
    log: PathBuf,
}

impl Process {
    /// A command that sees none of the caller's environment, so no proxy, credential or setting leaks into a test.
    pub fn command(program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear();
        command
    }

    /// Appends both output streams to `log`.
    pub fn spawn(command: &mut Command, log: PathBuf) -> Result<Self> {
        let output = File::options().create(true).append(true).open(&log)?;
        let watchdog = shell("read -r _; kill -KILL 0").stdin(Stdio::piped()).process_group(0).spawn()?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let child = command.process_group(watchdog.id().try_into()?).spawn();
        Ok(Self { child: child.with_context(|| format!("could not run {:?}", command.get_program()))?, watchdog, log })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn check_running(&mut self) -> Result<()> {
        if let Some(status) = self.child.try_wait()? {
            bail!("a process ended ({status}). The end of {}:\n{}", self.log.display(), tail(&self.log));
        }
        Ok(())
    }

    pub fn signal(&mut self, name: &str) -> Result<()> {
        self.check_running()?;
        ensure!(shell(&format!("kill -{name} {}", self.child.id())).status()?.success(), "could not send SIG{name}");
        Ok(())
    }

    /// Sends the signal and waits.
    pub async fn end_after(mut self, signal: &str) -> Result<ExitStatus> {
        self.signal(signal)?;
        self.end().await.with_context(|| format!("after SIG{signal}"))
    }

    pub async fn end(mut self) -> Result<ExitStatus> {
        eventually("the process ends", async || Ok(self.child.try_wait()?)).await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        for process in [&mut self.child, &mut self.watchdog] {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}

fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// The last lines of a log.
pub(crate) fn tail(log: &Path) -> String {
    let text = fs::read_to_string(log).unwrap_or_default();
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(40)..].join("\n")
}
