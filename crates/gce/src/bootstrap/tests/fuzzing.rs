//! Mutated `kube-env`s and kubelet flags, against a YAML parser's reading of the whole.

use std::collections::BTreeMap;

use serde_json::Value;
use tenon_e2e::fuzz;

use super::{Launch, REWRITTEN, SECRET, UNTOUCHED, pool};
use crate::bootstrap::flags::Flags;
use crate::bootstrap::kube_env::KubeEnv;

const WORDS: [&str; 10] = ["\n", "\n  ", ": ", " #", "ZONE: a\n", "\nA: |\n", " --", "null", "\"", "'"];

fn yaml(text: &str) -> Option<BTreeMap<String, Value>> {
    serde_saphyr::from_str(text).ok()
}

#[test]
fn a_fuzzed_value_stays_one_line_of_text() {
    fuzz(1000, &["--v=2 --a='b c'", "us-central1-a", "true", "1.10", "~", "a=b;c=d:e"], &WORDS, |value| {
        let mut kube_env = KubeEnv::parse("A: b\nZONE: old\nC: d");
        kube_env.set("ZONE", value);
        let text = kube_env.text();
        assert_eq!(text.lines().count(), 3, "{text:?}");
        assert_eq!(kube_env.get("ZONE").as_deref(), Some(value));
        assert_eq!(
            yaml(&text),
            Some([("A", "b"), ("C", "d"), ("ZONE", value)].map(|(k, v)| (k.into(), v.into())).into())
        );
        true
    });
}

#[test]
fn a_fuzzed_kube_env_keeps_what_is_not_rewritten_and_is_never_quoted() {
    fuzz(500, &[&format!("{UNTOUCHED}{REWRITTEN}\n")], &WORDS, |text| {
        assert_eq!(KubeEnv::parse(text).text().trim_end_matches('\n'), text.trim_end_matches('\n'));
        let mut pool = pool();
        pool.insert("kube-env".into(), text.into());
        let metadata = Launch { pool: Some(pool), ..Launch::on_gke() }.metadata();
        let metadata = metadata.inspect_err(|error| assert!(!format!("{error} {error:?}").contains(SECRET)));
        // GKE begins a line with each variable's name, indents every other line, and ends lines with a line feed.
        let unindented = text.lines().filter(|line| !line.is_empty() && !line.starts_with(' '));
        let mut names: Vec<_> = unindented.map(|line| line.split_once(": ").map_or("", |(name, _)| name)).collect();
        names.sort_unstable();
        let is_name = |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_regular = names.iter().all(is_name) && !text.contains(['\r', '\0']);
        let before = yaml(text).filter(|before| is_regular && before.keys().eq(&names));
        let (Ok(metadata), Some(before)) = (metadata, before) else { return false };
        let after = yaml(&metadata["kube-env"]).unwrap();
        assert_eq!(after["ZONE"], "us-central1-a");
        for (name, value) in before.iter().filter(|(name, _)| !REWRITTEN.contains(&format!("{name}:"))) {
            assert_eq!(after.get(name), Some(value), "{name}");
        }
        true
    });
}

#[test]
fn fuzzed_flags_keep_their_words_and_take_one_value_for_a_flag_that_is_set() {
    let examples = ["--v=2 --max-pods=32 --a='b c'", "--max-pods 8 --max-pods-x=1\n --b"];
    fuzz(2000, &examples, &[" --max-pods", " ", "=", " --", "'"], |line| {
        let mut flags = Flags::parse(line);
        assert!(flags.text().split_whitespace().eq(line.split_whitespace()));
        flags.set("max-pods", "7");
        let text = flags.text();
        assert!(Flags::parse(&text).values("max-pods").eq(["7"]));
        let is_other = |word: &&str| word.starts_with("--") && word.split('=').next() != Some("--max-pods");
        assert!(text.split_whitespace().filter(is_other).eq(line.split_whitespace().filter(is_other)));
        true
    });
}

/// Quadratic work would not end.
#[test]
fn a_kube_env_of_very_many_lines_is_read() {
    let text = format!("{}B: c\n{}", "A: b\n".repeat(1 << 17), "\n".repeat(1 << 17));
    assert_eq!(KubeEnv::parse(&text).get("B").as_deref(), Some("c"));
    assert_eq!(KubeEnv::parse(&"A: [\n".repeat(1 << 17)).get("A"), None);
    assert_eq!(Flags::parse(&"--a b ".repeat(1 << 17)).values("a").count(), 1 << 17);
}
