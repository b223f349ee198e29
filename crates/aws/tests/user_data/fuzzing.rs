//! Mutated user data: the user's part comes through, Tenon's is unharmed, and no error quotes a secret.

use serde_json::{Value, json};
use tenon_aws::user_data::UserDataError;
use tenon_cloud::unix_text;
use tenon_e2e::fuzz;

use crate::{mime_parts, render};

const CASES: u64 = 1000;
const SECRETS: [&str; 2] = ["hunter", "31337"];

fn rendered(alias: &str, own: &str) -> Option<String> {
    let check = |error: &UserDataError| assert!(!SECRETS.iter().any(|it| error.to_string().contains(it)), "{error}");
    render(alias, json!({"userData": own})).inspect_err(check).ok()
}

#[test]
fn fuzzed_al2023_data_keeps_its_parts_and_cannot_displace_the_node_config() {
    let examples = [
        "#!/bin/bash\necho hunter2\ncat <<E\n--//\n--//--\nE\n",
        "kind: NodeConfig\nspec: {a: &x [1], b: *x}\n---\nc: hunter2",
        "#cloud-config\npackages: [jq]",
        "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=B\n\n--B\nContent-Type: text/x-shellscript\n\n\
         echo hunter2\n--B\nContent-Type: text/cloud-config\n\na: b\n--B--\n",
        "Content-Type: text/x-shellscript\n\necho hunter2",
    ];
    let words = ["\n--//", "\n--B\n", "--", "\r\n", "\n\n", "tenon", "Content-Type: multipart/mixed; boundary=B\n"];
    let generated = mime_parts(&rendered("al2023@latest", "").unwrap()).pop();
    fuzz(CASES, &examples, &words, |own| {
        let Some(text) = rendered("al2023@latest", own) else { return false };
        let mut parts = mime_parts(&text);
        assert_eq!(parts.pop(), generated);
        let own = unix_text(own);
        let is_mime =
            ["mime-version:", "content-type:"].iter().any(|it| own.trim().to_ascii_lowercase().starts_with(it));
        let mut expected = vec![own.clone()];
        if is_mime {
            let mail = mailparse::parse_mail(own.trim_start().as_bytes()).unwrap();
            let leaves = mail.parts().filter(|part| part.subparts.is_empty());
            expected = leaves.map(|part| String::from_utf8(part.get_body_raw().unwrap()).unwrap()).collect();
        }
        let expected: Vec<_> = expected.iter().map(|body| body.trim()).filter(|body| !body.is_empty()).collect();
        let bodies = parts.iter().map(|(_, body)| body.trim()).filter(|body| !body.is_empty());
        assert_eq!(bodies.collect::<Vec<_>>(), expected);
        true
    });
}

#[test]
fn fuzzed_bottlerocket_data_is_kept_wherever_tenon_has_no_setting() {
    let examples = [
        "[settings]\nmotd = '''a \"b\"\nc'''\ntoken = \"hunter2\"\npin = 31337313373133731\n",
        "[settings.kubernetes]\nmax-pods = 5\n[settings.kubernetes.node-labels]\nteam = 'hunter2'\n",
        "settings.a = {b = [1.5, 31337e300, true, 1979-05-27T07:32:00Z]}\n[[c]]\nd = \"\\u00e9\"\n",
    ];
    let words = ["\n", "settings", ".kubernetes", "\"\"\"", "x = 1\n", "[settings]\n", "hunter2", "0x", "\\"];
    let read = |text: &str| json!(text.parse::<toml::Table>().unwrap());
    let generated = read(&rendered("bottlerocket@latest", "").unwrap());
    fuzz(CASES, &examples, &words, |own| {
        let Some(text) = rendered("bottlerocket@latest", own) else { return false };
        let mut expected = read(&unix_text(own));
        let entries = |table: &Value| table.as_object().unwrap().clone();
        for (key, value) in entries(&generated["settings"]["kubernetes"]) {
            let setting = &mut expected["settings"]["kubernetes"][&key];
            if key == "node-labels" {
                entries(&value).into_iter().for_each(|(label, value)| setting[label] = value);
            } else {
                *setting = value;
            }
        }
        assert_eq!(read(&text), expected);
        true
    });
}

#[test]
fn fuzzed_windows_data_stays_within_one_block() {
    let examples = ["<powershell>\nWrite-Host 'hunter2'\n</powershell>", "$a = \"<b>\"\r\nexit"];
    let generated = rendered("windows2022@latest", "").unwrap();
    let ending = generated.strip_prefix("<powershell>\n").unwrap();
    fuzz(CASES, &examples, &["<powershell>", "</powershell>", "<", "/", "powershell>"], |own| {
        let Some(text) = rendered("windows2022@latest", own) else { return false };
        let script = text.strip_circumfix("<powershell>\n", ending).unwrap();
        assert!(!script.contains("<powershell>") && !script.contains("</powershell>"), "{script}");
        assert!(own.contains("powershell>") || script == unix_text(own).trim(), "{script}");
        true
    });
}

/// Quadratic work would not end, and unbounded recursion would overflow the stack.
#[test]
fn data_as_large_as_an_object_is_refused() {
    let nested: String =
        (0..10_000).map(|n| format!("Content-Type: multipart/mixed; boundary={n}x\n\n--{n}x\n")).collect();
    for (alias, own) in [
        ("al2023@latest", "[".repeat(1 << 20)),
        ("al2023@latest", format!("#!--//{}", "tenon".repeat(1 << 17))),
        ("al2023@latest", nested + &"a".repeat(20_000)),
        ("bottlerocket@latest", format!("a = {}", "[".repeat(1 << 18))),
        ("bottlerocket@latest", format!("{}a = 1", "a.".repeat(1 << 17))),
        ("windows2022@latest", "<power".repeat(1 << 17)),
    ] {
        assert_eq!(rendered(alias, &own), None, "{alias}");
    }
}
