//! Output that is kept in the repository. `TENON_RECORD=1` writes it afresh, so a change is reviewed as a diff.

use std::fs;
use std::path::Path;

use crate::{command, root, run, tenon};

fn assert_recorded(path: &Path, actual: &str) {
    if std::env::var_os("TENON_RECORD").is_some() {
        fs::write(path, actual).unwrap();
    }
    let (name, expected) = (path.display(), fs::read_to_string(path).unwrap_or_default());
    assert!(actual == expected, "{name} is out of date: run with TENON_RECORD=1. It would be:\n{actual}");
}

#[test]
fn the_chart_has_the_current_crds() {
    assert_recorded(&root().join("charts/tenon/files/crds.yaml"), &tenon("crds", "").stdout);
}

#[test]
fn every_scenario_gives_its_recorded_plan() {
    let paths = fs::read_dir(root().join("tests")).unwrap().map(|entry| entry.unwrap().path());
    let folders: Vec<_> = paths.filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        let arguments = fs::read_to_string(folder.join("arguments")).unwrap();
        let outcome = run(command(&arguments).current_dir(&folder), b"");
        let actual = format!("{}{}exit {}\n", outcome.stdout, outcome.stderr, outcome.code);
        assert_recorded(&folder.join("expected.txt"), &actual);
    }
}
