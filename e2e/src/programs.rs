//! Where the programs under test come from.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

const CONTROL_PLANE: &[&str] = &["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd=3.4.16"];

/// The conda-forge packages that are installed together to get a program.
fn packages(program: &str) -> &'static [&'static str] {
    match program {
        "helm" => &["kubernetes-helm=4.2.0"],
        "prometheus" => &["prometheus=2.34.0"],
        _ => CONTROL_PLANE,
    }
}

/// etcd, Helm, Prometheus or a Kubernetes program: the one on PATH, or else the pinned one, installed if need be.
pub fn find(name: &str) -> Result<PathBuf> {
    if let Some(program) = on_path(name) {
        return Ok(std::path::absolute(program)?);
    }
    let folder = work_folder()?;
    let prefix = folder.join(packages(name).join("-").replace('=', "-"));
    let installed = prefix.join("installed");
    // Tests start side by side: one installs and the others wait.
    let lock = File::create(folder.join("install.lock"))?;
    lock.lock()?;
    if !installed.exists() {
        install(name, &prefix)?;
        File::create(installed)?;
    }
    Ok(prefix.join("bin").join(name))
}

fn install(wanted: &str, prefix: &Path) -> Result<()> {
    let list = packages(wanted).join(", ");
    let Some(micromamba) = on_path("micromamba") else {
        bail!(
            "{wanted} is not on PATH, and neither is micromamba, which could install it. Do one of these:\n  \
             - install micromamba (https://mamba.readthedocs.io) and run this again\n  \
             - put the programs of {list} on PATH"
        );
    };
    eprintln!("Installing {list} in {}", prefix.display());
    if prefix.exists() {
        fs::remove_dir_all(prefix).context("could not remove an unfinished installation")?;
    }
    let output = Command::new(micromamba)
        .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(prefix)
        .args(packages(wanted))
        .output()?;
    ensure!(
        output.status.success(),
        "micromamba could not install {wanted}; mend that, or put it on PATH:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

/// The folder of a virtual environment, which is made if need be with these arguments of `pip install`.
pub(crate) fn python_with(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let run = |command: &mut Command| {
        let output = command.output().with_context(|| format!("{name} needs python3 on PATH, with its venv module"))?;
        ensure!(output.status.success(), "could not install {name}:\n{}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    };
    let folder = work_folder()?;
    let home = folder.join(name);
    let lock = File::create(folder.join(format!("{name}.lock")))?;
    lock.lock()?;
    if !home.join("installed").exists() {
        run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&home))?;
        run(Command::new(home.join("bin/python")).args(["-m", "pip", "install", "--no-compile"]).args(packages))?;
        File::create(home.join("installed"))?;
    }
    Ok(home)
}

pub fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|program| program.is_file())
}

/// The binary that Cargo built beside this one. One that is older than its sources is refused.
pub fn tenon() -> Result<PathBuf> {
    const FIX: &str = "run `cargo xtask test` or `cargo xtask demo`, which build it";
    let binary = profile_folder()?.join("tenon");
    let built = binary.metadata().with_context(|| format!("{} is missing: {FIX}", binary.display()))?.modified()?;
    let makefile = fs::read_to_string(binary.with_extension("d")).unwrap_or_default();
    for source in makefile.split_whitespace().skip(1) {
        let edited = fs::metadata(source).and_then(|source| source.modified()).is_ok_and(|edited| edited > built);
        ensure!(!edited, "{} is older than {source}: {FIX}", binary.display());
    }
    Ok(binary)
}

/// `target/e2e`.
pub(crate) fn work_folder() -> Result<PathBuf> {
    let folder = profile_folder()?.with_file_name("e2e");
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// `target/debug`, wherever Cargo keeps it.
fn profile_folder() -> Result<PathBuf> {
    let program = env::current_exe()?;
    // How deep a test's own program lies is Cargo's business.
    let folder = program.ancestors().find(|folder| folder.join(".cargo-lock").exists());
    Ok(folder.context("this program is not in a folder of Cargo's")?.into())
}
