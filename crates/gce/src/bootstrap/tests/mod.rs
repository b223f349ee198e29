mod fuzzing;

use std::assert_matches;

use serde_json::{Value, json};
use tenon_model::Effect;

use super::*;
use crate::Joining;

const SECRET: &str = "c2VjcmV0";
/// Entries that must come through byte for byte, in each style that GKE writes.
const UNTOUCHED: &str = r#"ALLOCATE_NODE_CIDRS: "true"
CUSTOM_YAML: |
  ZONE: within a block

  KUBELET_ARGS: too
NODE_PROBLEM_DETECTOR_ADC_CONFIG: "\n{\n\t\"type\": \"external_account\",\n\t\"subject_token_type\":
  \"id_token\"\n}"
RENDERED_INSTALLABLES: {"component":{"args":["bash","-c","[[ -f /a ]] && exit 0\n"]}}
SERVER_BINARY_TAR_URL: https://example.com/v1.34.1/kubernetes-server-linux-amd64.tar.gz
TPM_BOOTSTRAP_KEY: c2VjcmV0
"#;
const REWRITTEN: &str = r#"AUTOSCALER_ENV_VARS: os=linux;node_labels=pool=own;node_taints=pool=own:NoSchedule;arch=amd64
ENABLE_NODE_BFQ_IO_SCHEDULER: "true"
KUBELET_ARGS: --v=2 --max-pods=32 --eviction-hard="memory.available<1Gi" --system-reserved cpu=1
  --node-labels=pool=own,cloud.google.com/gke-nodepool=own,node.kubernetes.io/masq-agent-ds-ready=true
  --pod-sysctls='net.ipv4.tcp_rmem=4096 87380
  6291456' --register-with-taints=pool=own:NoSchedule --cluster-dns=10.0.0.10
NODE_LOCAL_SSDS_EPHEMERAL: "true"
NODE_EPHEMERAL_STORAGE_LOCAL_SSD: "true"
NODE_LOCAL_NVME_SSD_BLOCK_EXT: 1,nvme,block
ZONE: us-central1-f"#;
const KUBELET_CONFIG: &str = "apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
clusterDomain: cluster.local
evictionHard: {memory.available: 1Gi, pid.available: 10%}
featureGates: {GracefulNodeShutdown: false, RotateKubeletServerCertificate: true}
kubeReserved: {cpu: 1060m, memory: 1019Mi}
systemReserved: {cpu: '1'}
maxParallelImagePulls: 3
serializeImagePulls: false
";

fn pool() -> Metadata {
    let kube_env = format!("{UNTOUCHED}{REWRITTEN}");
    let keys = [
        ("kube-env", &*kube_env),
        ("kube-labels", "pool=own,cloud.google.com/gke-netd-ready=true"),
        ("kubelet-config", KUBELET_CONFIG),
        ("configure-sh", "#!/bin/bash\n"),
    ];
    keys.into_iter().map(|(key, value)| (key.into(), value.into())).collect()
}

struct Launch {
    pool: Option<Metadata>,
    spec: Value,
    arm: bool,
    spot: bool,
    labels: Labels,
    taints: Vec<Taint>,
}

impl Launch {
    fn on_gke() -> Self {
        let labels = [("team", "shop"), ("node-role.kubernetes.io/worker", "")];
        Self {
            pool: Some(pool()),
            spec: json!({}),
            arm: false,
            spot: false,
            labels: labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
            taints: vec!["dedicated=shop:NoSchedule".parse().unwrap()],
        }
    }

    fn of(spec: Value) -> Self {
        Self { spec, ..Self::on_gke() }
    }

    fn metadata(self) -> Result<Metadata, Error> {
        let template = self.pool.map(Template::new).transpose()?;
        let joining = if template.is_some() { Joining::Gke } else { Joining::SelfManaged };
        let node = Node {
            spec: &serde_json::from_value(self.spec).unwrap(),
            shape: &Shape {
                name: "n2-standard-4".into(),
                cpus: 4,
                memory_mib: 16_384,
                arm: self.arm,
                ..Shape::default()
            },
            platform: &Platform { joining, ..Platform::default() },
            zone: "us-central1-a",
            spot: self.spot,
            provider_id: "gce://project/us-central1-a/vm-1",
            labels: &self.labels,
            taints: &self.taints,
        };
        metadata(template.as_ref(), &node)
    }

    fn yaml(self, key: &str) -> Value {
        serde_saphyr::from_str(&self.metadata().unwrap()[key]).unwrap()
    }
}

#[test]
fn a_gke_node_has_the_claims_labels_and_taints_and_only_the_gates_of_the_pool() {
    let labels = "cloud.google.com/gke-netd-ready=true,karpenter.sh/do-not-sync-taints=true,\
                  node.kubernetes.io/masq-agent-ds-ready=true,team=shop";
    let flags = format!(
        "--v=2 --pod-sysctls='net.ipv4.tcp_rmem=4096 87380 6291456' --cluster-dns=10.0.0.10 --max-pods=110 \
         --node-labels={labels} --register-with-taints=dedicated=shop:NoSchedule,karpenter.sh/unregistered:NoExecute"
    );
    let kube_env = Launch::on_gke().yaml("kube-env");
    assert_eq!(kube_env["KUBELET_ARGS"], flags);
    assert_eq!(kube_env["AUTOSCALER_ENV_VARS"], format!("os=linux;arch=amd64;node_labels={labels}"));
    assert_eq!(kube_env["ZONE"], "us-central1-a");
    for name in ["NODE_LOCAL_SSDS_EPHEMERAL", "NODE_EPHEMERAL_STORAGE_LOCAL_SSD", "NODE_LOCAL_NVME_SSD_BLOCK_EXT"] {
        assert_eq!(kube_env.get(name), None);
    }
    assert_eq!(Launch::on_gke().metadata().unwrap()["kube-labels"], labels);
}

#[test]
fn the_rest_of_the_pools_metadata_is_passed_on_beside_the_classes() {
    let metadata = Launch::of(json!({"metadata": {"owner": "$(team)", "kube-env": "mine"}})).metadata().unwrap();
    assert!(metadata["kube-env"].starts_with(UNTOUCHED));
    assert_eq!((&*metadata["configure-sh"], &*metadata["owner"]), ("#!/bin/bash\n", "$(team)"));
}

#[test]
fn only_cos_keeps_the_io_scheduler() {
    for (family, is_kept) in [("ContainerOptimizedOS", true), ("Ubuntu", false)] {
        let kube_env = Launch::of(json!({"imageFamily": family})).yaml("kube-env");
        assert_eq!(kube_env.get("ENABLE_NODE_BFQ_IO_SCHEDULER").is_some(), is_kept);
    }
}

#[test]
fn the_kubelet_has_the_planned_size_and_the_classes_settings() {
    let own = json!({"kubeletConfiguration": {
        "podsPerCore": 5,
        "clusterDNS": ["10.0.0.53"],
        "kubeReserved": {"cpu": "1"},
        "evictionHard": {"nodefs.available": "15%"},
        "serializeImagePulls": true,
    }});
    let expected = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "clusterDomain": "cluster.local",
        "clusterDNS": ["10.0.0.53"],
        "evictionHard": {"memory.available": "100Mi", "nodefs.available": "15%", "pid.available": "10%"},
        "featureGates": {"GracefulNodeShutdown": false, "RotateKubeletServerCertificate": true},
        "kubeReserved": {"cpu": "1", "memory": "2662Mi", "ephemeral-storage": "41Gi"},
        "maxPods": 20,
        "podsPerCore": 5,
        "serializeImagePulls": true,
    });
    assert_eq!(Launch::of(own.clone()).yaml("kubelet-config"), expected);
    let flags = Launch::of(own).yaml("kube-env")["KUBELET_ARGS"].to_string();
    assert!(flags.contains("--max-pods=20 ") && !flags.contains("--cluster-dns"), "{flags}");
}

#[test]
fn a_spot_node_shuts_down_in_the_time_it_has_unless_the_class_says_otherwise() {
    let own = json!({"kubeletConfiguration": {"shutdownGracePeriod": "10s"}});
    for (spec, expected) in [(json!({}), json!(["30s", "15s"])), (own, json!(["10s", null]))] {
        let config = Launch { spot: true, ..Launch::of(spec) }.yaml("kubelet-config");
        assert_eq!(json!([config["shutdownGracePeriod"], config["shutdownGracePeriodCriticalPods"]]), expected);
        assert_eq!(config["featureGates"], json!({"RotateKubeletServerCertificate": true}));
    }
}

#[test]
fn a_self_managed_vm_gets_its_script_and_what_to_register_with() {
    let launch = || Launch { pool: None, ..Launch::of(json!({"startupScript": "\u{feff}#!/bin/sh\r\necho $A\r\n"})) };
    let metadata = launch().metadata().unwrap();
    assert_eq!(metadata["startup-script"], "#!/bin/sh\necho $A\n");
    assert_eq!(metadata["tenon-node-labels"], "karpenter.sh/do-not-sync-taints=true,team=shop");
    assert_eq!(metadata["tenon-node-taints"], "dedicated=shop:NoSchedule,karpenter.sh/unregistered:NoExecute");
    assert_eq!(metadata["tenon-provider-id"], "gce://project/us-central1-a/vm-1");
    let config = launch().yaml("tenon-kubelet-config");
    assert_eq!((&config["kind"], &config["maxPods"]), (&json!("KubeletConfiguration"), &json!(110)));
    assert_eq!(config["evictionHard"].as_object().unwrap().len(), 5);
}

#[test]
fn text_that_a_shell_or_yaml_would_act_on_is_refused_as_a_label_or_taint() {
    for text in ["$(id)", "`id`", "a b", "a\"b", "a'b", "a,b=c", "a;b", "a\nZONE: b", "a #b", "a\\"] {
        for (key, value) in [("key", text), (text, "value")] {
            for pool in [Some(pool()), None] {
                let labels = Labels::from([(key.into(), value.into())]);
                let taints = vec![Taint { key: key.into(), value: value.into(), effect: Effect::NoSchedule }];
                let labelled = Launch { labels, pool: pool.clone(), ..Launch::on_gke() };
                for launch in [labelled, Launch { taints, pool, ..Launch::on_gke() }] {
                    assert_matches!(launch.metadata(), Err(Error::Label(_)), "{key:?}={value:?}");
                }
            }
        }
    }
}

#[test]
fn any_text_reads_back_as_it_was_written() {
    for text in ["true", "no", "010", "1e3", "", " a", "a: b", "a #b", "'a", "a\nZONE: b", "*a", "$(id)", "a\\"] {
        let mut kube_env = kube_env::KubeEnv::parse("");
        kube_env.set("NAME", text);
        assert_eq!(serde_saphyr::from_str::<Value>(&kube_env.text()).unwrap(), json!({"NAME": text}));
        let config = Launch::of(json!({"kubeletConfiguration": {"clusterDNS": [text]}})).yaml("kubelet-config");
        assert_eq!(config["clusterDNS"], json!([text]));
    }
}

#[test]
fn a_template_tells_its_architecture_and_shows_no_secret() {
    let mut arm = pool();
    arm.insert("kube-env".into(), arm["kube-env"].replace("linux-amd64", "linux-arm64"));
    let template = Template::new(arm).unwrap();
    assert_eq!((template.arch(), template.labels().len()), ("arm64", 2));
    assert!(!format!("{template:#?}").contains(SECRET));
    assert_eq!(Launch { arm: true, ..Launch::on_gke() }.metadata(), Err(Error::Architecture("n2-standard-4".into())));
}

#[test]
fn an_unusable_template_is_named_without_being_quoted() {
    for (key, value, named) in [
        ("kube-env", String::new(), "KUBELET_ARGS"),
        ("kube-env", format!("KUBELET_ARGS: \"{SECRET}"), "KUBELET_ARGS"),
        ("kube-env", format!("KUBELET_ARGS: {SECRET}"), "SERVER_BINARY_TAR_URL"),
        ("kubelet-config", format!("[{SECRET}"), "kubelet-config"),
        ("kubelet-config", String::new(), "kubelet-config"),
        ("windows-startup-script-ps1", SECRET.into(), "Linux"),
    ] {
        let mut pool = pool();
        pool.insert(key.into(), value);
        let error = Template::new(pool).unwrap_err();
        assert!(error.to_string().contains(named) && !format!("{error} {error:?}").contains(SECRET), "{error}");
    }
    assert_eq!(Template::new(Metadata::new()), Err(Error::Template("kube-env")));
}

#[test]
fn metadata_beyond_compute_engines_limits_is_refused() {
    let text = |bytes: usize| "é".repeat(bytes / 2);
    let with = |metadata: Value| Launch::of(json!({"metadata": metadata})).metadata().map(drop);
    assert_eq!(with(json!({"a": text(262_144)})), Ok(()));
    assert_eq!(with(json!({"a": text(262_146)})), Err(Error::ValueTooLarge { key: "a".into(), bytes: 262_146 }));
    assert_matches!(with(json!({"a": text(262_144), "b": text(262_144)})), Err(Error::TooLarge(_)));
}

#[test]
fn characters_that_json_allows_and_yaml_does_not_are_escaped() {
    let mut kube_env = kube_env::KubeEnv::parse("");
    kube_env.set("A", "\u{7f}é\u{2028}");
    assert_eq!(kube_env.text(), "A: \"\\u007fé\\u2028\"\n");
}

#[test]
fn a_line_within_quotes_or_brackets_is_no_entry_of_kube_env() {
    for kept in [
        "A: \"é\nZONE: within\"\n",
        "A: \"\\\"\nZONE: within\\\\\"\n",
        "A: 'it''s\nZONE: within\\'\n",
        "A:\n  \"b\nZONE: within\"\n",
        "A: {b: [c],\nZONE: within}\n",
        "A: [{b: '}]', c: it's, # }]\nZONE: within}]\n",
        "A: # it's\n  'b\nZONE: within'\n",
        // These leave nothing open.
        "A:\n",
        "A: b{\n",
        "A: {b: \"{\"}\n",
        "A: ''\n",
        "A: it's \"b\n",
        "A: |\n  \"b\n",
    ] {
        let mut kube_env = kube_env::KubeEnv::parse(&format!("{kept}ZONE: old\nB: '\"'\n"));
        kube_env.set("ZONE", "new");
        assert_eq!(kube_env.text(), format!("{kept}B: '\"'\nZONE: new\n"));
    }
}
