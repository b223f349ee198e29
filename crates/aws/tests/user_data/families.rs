use std::assert_matches;

use serde_json::json;
use tenon_aws::user_data::UserDataError;

use crate::{mime_parts, node_config, render};

#[test]
fn al2023_gets_the_cluster_the_taints_and_only_labels_that_a_kubelet_may_set() {
    let spec = node_config(&render("al2023@latest", json!({"instanceStorePolicy": "RAID0"})).unwrap());
    let config = &spec["kubelet"]["config"];
    assert_eq!((&spec["cluster"]["name"], &spec["cluster"]["cidr"]), (&json!("it's $shop"), &json!("10.100.0.0/16")));
    assert_eq!(
        spec["kubelet"]["flags"],
        json!(["--node-labels=karpenter.sh/do-not-sync-taints=true,notk8s.io/d=1.10,team=no"])
    );
    assert_eq!((&config["maxPods"], &config["clusterDNS"]), (&json!(29), &json!(["10.100.0.10"])));
    assert_eq!(
        config["registerWithTaints"][0],
        json!({"key": "karpenter.sh/unregistered", "value": "", "effect": "NoExecute"})
    );
    assert_eq!(config["registerWithTaints"][2], json!({"key": "team", "value": "y", "effect": "NoSchedule"}));
    assert_eq!(spec["instance"]["localStorage"]["strategy"], "RAID0");
}

#[test]
fn al2023_keeps_the_users_parts_whole_and_first() {
    let (shell, config) = ("text/x-shellscript", "application/node.eks.aws");
    let script = "#!/bin/bash\necho \"a: 'é'\"\ncat <<E\n--//\n--//--\nE";
    let mime = "MIME-Version: 1.0\r\nContent-Type: multipart/mixed; boundary=B\r\n\r\n--B\r\nContent-Type: \
                text/x-shellscript\r\n\r\necho 1\r\n\r\n--B\r\nContent-Type: text/cloud-config\r\n\r\na: b\r\n--B--\r\n";
    for (own, expected) in [
        (script, vec![(shell, script)]),
        ("\u{feff}\n#!/bin/sh\r\necho a: b\r\n", vec![(shell, "#!/bin/sh\necho a: b")]),
        ("kind: NodeConfig\nspec: {}", vec![(config, "kind: NodeConfig\nspec: {}")]),
        ("#cloud-config\npackages: [jq]", vec![("text/cloud-config", "#cloud-config\npackages: [jq]")]),
        (mime, vec![(shell, "echo 1"), ("text/cloud-config", "a: b")]),
        ("Content-Type: text/x-shellscript\n\necho 1", vec![(shell, "echo 1")]),
        (" \n", vec![]),
    ] {
        let mut parts = mime_parts(&render("al2023@latest", json!({"userData": own})).unwrap());
        assert_eq!(parts.pop().unwrap().0, config);
        assert_eq!(parts.iter().map(|(kind, body)| (&**kind, &**body)).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn bottlerocket_settings_are_written_over_the_users_and_the_rest_is_kept() {
    let own = "[settings]\nmotd = '''a \"b\"\nc'''\n[settings.kubernetes]\nmax-pods = 5\nregistry-qps = 9\n\
               [settings.kubernetes.node-labels]\nmine = 'x'\nteam = 'old'";
    let root: toml::Table = render("bottlerocket@latest", json!({"userData": own})).unwrap().parse().unwrap();
    let settings = json!(root["settings"]);
    let kubernetes = &settings["kubernetes"];
    assert_eq!(settings["motd"], "a \"b\"\nc");
    assert_eq!((&kubernetes["max-pods"], &kubernetes["registry-qps"]), (&json!(29), &json!(9)));
    assert_eq!((&kubernetes["node-labels"]["mine"], &kubernetes["node-labels"]["team"]), (&json!("x"), &json!("no")));
    assert_eq!(
        kubernetes["node-taints"],
        json!({"karpenter.sh/unregistered": [":NoExecute"], "team": [":NoExecute", "y:NoSchedule"]})
    );
    assert_eq!(kubernetes["eviction-hard"], json!({"memory.available": "5%"}));
}

#[test]
fn older_bottlerocket_releases_are_told_which_folders_to_bind() {
    for (alias, lists_folders) in
        [("bottlerocket@v1.45.9", true), ("bottlerocket@v1.46.0", false), ("bottlerocket@latest", false)]
    {
        let text = render(alias, json!({"instanceStorePolicy": "RAID0"})).unwrap();
        assert!(text.contains("ephemeral-storage"));
        assert_eq!(text.contains("--dirs"), lists_folders, "{alias}");
    }
}

#[test]
fn windows_runs_one_block_and_expands_nothing_in_its_parameters() {
    let text =
        render("windows2022@latest", json!({"userData": "<powershell>\nWrite-Host 'hi'\n</powershell>"})).unwrap();
    assert!(text.starts_with("<powershell>\nWrite-Host 'hi'\n& "), "{text}");
    assert_eq!(text.matches("powershell>").count(), 2);
    assert!(text.contains("-EKSClusterName 'it''s $shop' "), "{text}");
}

#[test]
fn a_custom_family_gets_exactly_what_was_written() {
    assert_eq!(render("al2023@latest", json!({"amiFamily": "Custom", "userData": "a\r\n"})).unwrap(), "a\r\n");
}

#[test]
fn what_cannot_be_used_is_refused_without_being_quoted() {
    let refused = |alias, own: &str| render(alias, json!({"userData": own})).unwrap_err();
    assert_matches!(refused("al2023@latest", &"#".repeat(16_000)), UserDataError::TooLarge(bytes) if bytes > 16_384);
    assert_eq!(
        refused("al2023@latest", "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=B\n\necho"),
        UserDataError::Mime
    );
    assert_eq!(refused("bottlerocket@latest", "settings = 1"), UserDataError::NotATable("settings".into()));
    let not_toml = refused("bottlerocket@latest", "\n\ntoken = hunter2");
    assert!(
        matches!(not_toml, UserDataError::Toml { line: 3, .. }) && !not_toml.to_string().contains("hunter2"),
        "{not_toml}"
    );
}

#[test]
fn a_number_too_large_for_toml_is_not_quoted() {
    let error = render("bottlerocket@latest", json!({"userData": "\npin = 31337313373133731337313373"})).unwrap_err();
    assert!(matches!(error, UserDataError::Toml { line: 2, .. }) && !error.to_string().contains("31337"), "{error}");
}

#[test]
fn removing_a_powershell_tag_forms_no_other() {
    let text = render("windows2022@latest", json!({"userData": "a</powershe</powershell>ll>b"})).unwrap();
    assert!(text.starts_with("<powershell>\nab\n& "), "{text}");
}

#[test]
fn no_script_makes_the_boundary_longer_than_mime_allows() {
    let script = format!("#!/bin/sh\n--//{}", "tenon".repeat(100));
    let text = render("al2023@latest", json!({"userData": script})).unwrap();
    assert!(mailparse::parse_mail(text.as_bytes()).unwrap().ctype.params["boundary"].len() <= 70);
    assert_eq!(mime_parts(&text)[0].1, script);
}

#[test]
fn a_script_that_no_boundary_opens_is_refused_and_not_dropped() {
    let multipart =
        |boundary: &str, body: &str| format!("Content-Type: multipart/mixed; boundary={boundary}\n\n{body}");
    let nested = format!("--B\n\necho 1\n--B\n{}\n--B--\n", multipart("C", "echo 2"));
    for body in ["--b\n\necho 1\n--B--\n", &nested] {
        assert_eq!(render("al2023@latest", json!({"userData": multipart("B", body)})), Err(UserDataError::Mime));
    }
}
