//! The GKE cluster, and the way from each of its pools to a template of bootstrap metadata.

use serde_json::{Value, json};

use super::Joining;
use super::region::{CLUSTER, LONG_AGO, NETWORK, PROJECT, REGION, SUBNETWORK, ZONES, zone_path};
use super::wire::{Answer, Call, Refusal, link};

/// Part of every credential in `kube-env`.
pub const SECRET: &str = "c2VjcmV0LW9mLXRoZS1wb29s";

pub(super) const NODE_TAG: &str = "gke-shop-0123abcd-node";
pub(super) const POD_RANGE: &str = "gke-shop-pods-0123abcd";
const ID: &str = "0123abcd0123abcd0123abcd0123abcd0123abcd0123abcd0123abcd0123abcd";
const VERSION: &str = "1.34.3-gke.1051003";
const NODE_ACCOUNT: &str = "shop-nodes@shop-project.iam.gserviceaccount.com";

struct Pool {
    name: &'static str,
    status: &'static str,
    machine_type: &'static str,
    arch: &'static str,
    /// Where its template is. `""` is global.
    region: &'static str,
}

/// The first has credentials that no longer work.
const POOLS: [Pool; 3] = [
    Pool { name: "abandoned", status: "ERROR", machine_type: "e2-medium", arch: "amd64", region: REGION },
    Pool { name: "arm", status: "RUNNING_WITH_ERROR", machine_type: "t2a-standard-2", arch: "arm64", region: "" },
    Pool { name: "default-pool", status: "RUNNING", machine_type: "e2-medium", arch: "amd64", region: REGION },
];

pub(super) fn cluster(call: &Call, joining: Joining) -> Answer {
    if ["projectsId", "locationsId", "clustersId"].map(|part| call.get(part)) != [PROJECT, REGION, CLUSTER] {
        return Err(Refusal::not_found(call.get("clustersId")));
    }
    let mode = if joining == Joining::GkeViaControlPlane { "VIA_CONTROL_PLANE" } else { "VIA_KUBELET" };
    Ok(json!({
        "name": CLUSTER,
        "id": ID,
        "status": "RUNNING",
        "location": REGION,
        "locations": ZONES,
        "currentMasterVersion": VERSION,
        "releaseChannel": {"channel": "REGULAR"},
        "network": "shop",
        "subnetwork": "shop-nodes",
        "networkConfig": {"network": NETWORK, "subnetwork": SUBNETWORK, "defaultEnablePrivateNodes": true},
        "ipAllocationPolicy": {"useIpAliases": true, "clusterSecondaryRangeName": POD_RANGE},
        "defaultMaxPodsConstraint": {"maxPodsPerNode": "110"},
        "shieldedNodes": {"enabled": true},
        "nodeCreationConfig": {"nodeCreationMode": mode},
        "nodePools": POOLS.iter().map(Pool::describe).collect::<Vec<_>>(),
    }))
}

pub(super) fn server_config() -> Value {
    let channel = |name| json!({"channel": name, "defaultVersion": VERSION, "validVersions": [VERSION]});
    json!({"defaultClusterVersion": VERSION, "channels": (["RAPID", "REGULAR", "STABLE"].map(channel))})
}

pub(super) fn group_managers(zone: &str) -> Vec<Value> {
    let describe = |pool: &Pool| json!({"name": pool.stem() + "-grp", "selfLink": pool.group(zone), "instanceTemplate": pool.template()});
    POOLS.iter().map(describe).collect()
}

pub(super) fn templates(region: &str) -> Vec<Value> {
    POOLS.iter().filter(|pool| pool.region == region).map(Pool::describe_template).collect()
}

impl Pool {
    fn stem(&self) -> String {
        format!("gke-{CLUSTER}-{}-5f3a9c1e", self.name)
    }

    fn group(&self, zone: &str) -> String {
        link(&format!("{}/instanceGroupManagers/{}-grp", zone_path(zone), self.stem()))
    }

    fn template(&self) -> String {
        let scope = if self.region.is_empty() { "global".into() } else { format!("regions/{}", self.region) };
        link(&format!("projects/{PROJECT}/{scope}/instanceTemplates/{}", self.stem()))
    }

    fn describe(&self) -> Value {
        json!({
            "name": self.name,
            "status": self.status,
            "version": VERSION,
            "locations": [ZONES[0]],
            "config": {"machineType": self.machine_type, "imageType": "COS_CONTAINERD", "serviceAccount": NODE_ACCOUNT},
            "instanceGroupUrls": [self.group(ZONES[0])],
        })
    }

    fn describe_template(&self) -> Value {
        let metadata = [
            ("cluster-location", REGION),
            ("cluster-name", CLUSTER),
            ("cluster-uid", ID),
            ("configure-sh", "#!/bin/bash\necho configuring\n"),
            ("kube-env", &self.kube_env()),
            ("kube-labels", &self.labels()),
            ("kubeconfig", "apiVersion: v1\nkind: Config\n"),
            ("kubelet-config", KUBELET_CONFIG),
            ("user-data", "#cloud-config\nruncmd:\n- systemctl start kubernetes.target\n"),
        ];
        let range = json!({"subnetworkRangeName": POD_RANGE, "ipCidrRange": "/24"});
        json!({
            "name": self.stem(),
            "selfLink": self.template(),
            "creationTimestamp": LONG_AGO,
            "properties": {
                "machineType": self.machine_type,
                "metadata": {"items": metadata.map(|(key, value)| json!({"key": key, "value": value}))},
                "tags": {"items": [NODE_TAG]},
                "networkInterfaces": [
                    {"network": link(NETWORK), "subnetwork": link(SUBNETWORK), "aliasIpRanges": [range]},
                ],
                "serviceAccounts": [
                    {"email": NODE_ACCOUNT, "scopes": ["https://www.googleapis.com/auth/cloud-platform"]},
                ],
            },
        })
    }

    fn labels(&self) -> String {
        format!(
            "cloud.google.com/gke-netd-ready=true,cloud.google.com/gke-nodepool={},\
             cloud.google.com/gke-os-distribution=cos,cloud.google.com/machine-family=e2,owner=the-pool",
            self.name
        )
    }

    fn kube_env(&self) -> String {
        let (labels, arch, zone) = (self.labels(), self.arch, ZONES[0]);
        let secret = if self.status == "ERROR" { "ZXhwaXJlZA" } else { SECRET };
        format!(
            r#"AUTOSCALER_ENV_VARS: kube_reserved=cpu=1060m,memory=1019Mi,ephemeral-storage=41Gi;node_labels={labels};arch={arch};os=linux;os_distribution=cos
CA_CERT: Y2VydGlmaWNhdGU=
CLUSTER_NAME: {CLUSTER}
ENABLE_NODE_BFQ_IO_SCHEDULER: "true"
KUBE_PROXY_TOKEN: proxy{secret}
KUBELET_ARGS: --v=2 --cloud-provider=external --cert-dir=/var/lib/kubelet/pki/
  --kubeconfig=/var/lib/kubelet/kubeconfig --max-pods=110 --node-labels={labels}
  --register-with-taints=owner=the-pool:NoSchedule --registry-qps=10
KUBERNETES_MASTER_NAME: shop.gke.invalid
NODE_BFQ_IO_SCHEDULER_IO_WEIGHT: "1200"
SERVER_BINARY_TAR_HASH: sha512-of-{arch}
SERVER_BINARY_TAR_URL: https://releases.invalid/v{VERSION}/kubernetes-server-linux-{arch}.tar.gz
TPM_BOOTSTRAP_CERT: Ym9vdHN0cmFw
TPM_BOOTSTRAP_KEY: key{secret}
ZONE: {zone}
"#
        )
    }
}

const KUBELET_CONFIG: &str = "\
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
clusterDNS:
- 10.0.0.10
clusterDomain: cluster.local
evictionHard:
  memory.available: 100Mi
  nodefs.available: 10%
kubeReserved:
  cpu: 1060m
  ephemeral-storage: 41Gi
  memory: 1019Mi
";
