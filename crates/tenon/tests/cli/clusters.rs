//! Reading from a scripted API server, for the replies that a real one is hard to provoke into.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::{Outcome, tenon};

/// Serves one `tenon` command. `reply` is given the last part of each path, with its query.
fn against(arguments: &str, reply: fn(&str) -> Result<Value, u16>) -> Outcome {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let kubeconfig = json!({
        "clusters": [{"name": "c", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "current-context": "c",
    });
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let path = head[0].strip_prefix("GET ").expect("it only reads").split(' ').next().unwrap();
            let (code, body) = match reply(path.rsplit('/').next().unwrap()) {
                Ok(list) => (200, list),
                Err(code) => (code, json!({"kind": "Status", "status": "Failure", "code": code, "message": "no"})),
            };
            write!(stream, "HTTP/1.1 {code} -\r\nConnection: close\r\n\r\n{body}").unwrap();
        }
    });
    tenon(&format!("{arguments} --kubeconfig /dev/stdin"), kubeconfig.to_string())
}

fn pods(request: &str) -> Result<Value, u16> {
    let pod = |name: &str, cpu: &str| {
        let refused = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
        let spec = json!({"containers": [{"resources": {"requests": {"cpu": cpu}}}]});
        json!({"metadata": {"name": name, "namespace": "shop"}, "spec": spec, "status": {"conditions": [refused]}})
    };
    Ok(match request {
        _ if !request.starts_with("pods?") => json!({"metadata": {}, "items": []}),
        _ if request.contains("continue=next") => json!({"metadata": {}, "items": [pod("last", "1")]}),
        _ => json!({"metadata": {"continue": "next"}, "items": [pod("first", "1"), pod("odd", "lots")]}),
    })
}

#[test]
fn every_page_is_read_and_what_cannot_be_is_noted_in_a_snapshot_too() {
    let reply = |request: &str| match request.split('?').next() {
        Some("daemonsets" | "configmaps") => Err(403),
        Some("nodeoverlays") => Err(404),
        _ => pods(request),
    };
    let live = against("plan -o json", reply);
    let plan: Value = serde_json::from_str(&live.stdout).unwrap();
    assert_eq!([&plan["unplaced"][0]["pod"], &plan["unplaced"][1]["pod"]], ["shop/first", "shop/last"]);
    for note in ["Pod shop/odd is left out", "may not list daemonsets", "--tenon-namespace"] {
        assert!(plan["notes"].to_string().contains(note), "{plan:#}");
    }
    assert_eq!(live.stderr, "", "progress is for terminals");
    assert_eq!(tenon("plan -o json -f -", against("snapshot", reply).stdout).stdout, live.stdout);
}

#[test]
fn pods_that_the_cache_fails_to_give_whole_are_read_in_pages_and_none_twice() {
    let reply = |request: &str| match request {
        _ if request.contains("resourceVersion=0") => pods(request),
        _ if request.contains("continue=next") => Ok("cut off".into()),
        _ if request.starts_with("pods?") => {
            let items = [pods(request)?["items"][0].take(), pods("pods?continue=next")?["items"][0].take()];
            Ok(json!({"metadata": {}, "items": items}))
        }
        _ => pods(request),
    };
    let snapshot = against("snapshot", reply);
    assert_eq!(["\"first\"", "\"last\""].map(|name| snapshot.stdout.matches(name).count()), [1, 1], "{snapshot:?}");
}

#[test]
fn a_list_that_matters_and_is_not_whole_gives_no_answer() {
    let forbidden = against("plan", |request| if request.starts_with("nodes?") { Err(403) } else { pods(request) });
    assert!(forbidden.stdout.is_empty() && forbidden.stderr.contains("may not list nodes"), "{forbidden:?}");
    let expired = against("snapshot", |request| if request.contains("continue=") { Err(410) } else { pods(request) });
    assert!(expired.code == 1 && expired.stderr.contains("refused to list pods (410)"), "{expired:?}");
    tenon("plan -f -", expired.stdout).assert_refused("cut short");
}

#[test]
fn the_catalog_reads_only_the_kinds_that_shape_it() {
    let catalog = against("catalog -o json", |request| match request.split('?').next() {
        Some("configmaps" | "nodepools" | "nodeoverlays" | "nodeclaims") => Ok(json!({"metadata": {}, "items": []})),
        _ => Err(500),
    });
    assert_eq!(catalog.json(), tenon("catalog -o json", "").json());
}
