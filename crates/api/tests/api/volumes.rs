use tenon_api::slim::{Lookup, PersistentVolume, PersistentVolumeClaim, Pod, RuntimeClass, StorageClass};
use tenon_model::{PodId, PodSpec};

use crate::yaml;

#[derive(serde::Deserialize)]
struct Cluster {
    claims: Vec<PersistentVolumeClaim>,
    volumes: Vec<PersistentVolume>,
    classes: Vec<StorageClass>,
    runtime: RuntimeClass,
}

impl Lookup for Cluster {
    fn volume_claim(&self, id: &PodId) -> Option<&PersistentVolumeClaim> {
        self.claims.iter().find(|claim| claim.metadata.name.as_deref() == Some(&id.name))
    }

    fn volume(&self, name: &str) -> Option<&PersistentVolume> {
        self.volumes.iter().find(|volume| volume.metadata.name.as_deref() == Some(name))
    }

    fn storage_classes(&self) -> impl Iterator<Item = &StorageClass> {
        self.classes.iter()
    }

    fn runtime_class(&self, _: &str) -> Option<&RuntimeClass> {
        Some(&self.runtime)
    }
}

const CLUSTER: &str = "
claims:
  - {metadata: {name: bound}, spec: {volumeName: zonal}}
  - {metadata: {name: old}, spec: {volumeName: in-tree}}
  - {metadata: {name: new}}
  - {metadata: {name: chosen, annotations: {volume.kubernetes.io/selected-node: n1}}}
  - {metadata: {name: web-made}, spec: {volumeName: zonal}}
  - {metadata: {name: eager}, spec: {storageClassName: eager}}
  - {metadata: {name: classless}, spec: {storageClassName: ''}}
  - {metadata: {name: misnamed}, spec: {storageClassName: fast}}
  - {metadata: {name: dangling}, spec: {volumeName: gone}}
  - {metadata: {name: binding, uid: u}, spec: {volumeName: zonal}}
  - {metadata: {name: lost}, spec: {volumeName: zonal}, status: {phase: Lost}}
  - {metadata: {name: going, deletionTimestamp: '2026-01-01T00:00:00Z'}, spec: {volumeName: zonal}}
volumes:
  - metadata: {name: zonal}
    spec:
      csi: {driver: ebs.csi.aws.com}
      nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}
  - metadata: {name: in-tree, labels: {failure-domain.beta.kubernetes.io/zone: a__b}}
    spec: {gcePersistentDisk: {pdName: d}}
classes:
  - {metadata: {name: eager}, provisioner: x}
  - metadata: {name: lazy, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}
    provisioner: kubernetes.io/aws-ebs
    volumeBindingMode: WaitForFirstConsumer
    allowedTopologies:
      - matchLabelExpressions: [{key: zone, values: [b]}]
      - matchLabelExpressions: [{key: zone, values: [c]}]
runtime:
  overhead: {podFixed: {cpu: 250m}}
  scheduling: {nodeSelector: {sandbox: kata}, tolerations: [{key: sandbox, operator: Exists}]}
";

fn resolve(pod: &str) -> (PodSpec, String) {
    let (pod, cluster): (Pod, Cluster) = (yaml(pod), yaml(CLUSTER));
    let mut spec = pod.model_spec();
    let blocked = pod.needs().and_then(|needs| needs.resolve(&PodId::new("shop", "web"), &mut spec, &cluster));
    (spec, blocked.unwrap_or_default().to_string())
}

fn claim(name: &str) -> String {
    format!("{{persistentVolumeClaim: {{claimName: {name}}}}}")
}

#[test]
fn volumes_confine_a_pod_and_count_once_against_their_driver() {
    let ephemeral = |name| format!("{{name: {name}, ephemeral: {{volumeClaimTemplate: {{spec: {{}}}}}}}}");
    let ebs = "ebs.csi.aws.com";
    for (volumes, reach, driver, count) in [
        (vec![claim("bound"), claim("bound"), "{emptyDir: {}}".into()], "zone=a", ebs, 1),
        (vec![claim("bound"), claim("new")], "zone=a; zone=b or zone=c", ebs, 2),
        (vec![claim("chosen")], "zone=b or zone=c; (node name)=n1", ebs, 1),
        (vec![ephemeral("made")], "zone=a", ebs, 1),
        (vec![ephemeral("due")], "zone=b or zone=c", ebs, 1),
    ] {
        let (spec, blocked) = resolve(&format!("spec: {{volumes: [{}]}}", volumes.join(",")));
        assert_eq!(spec.volume_reach.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "), reach);
        assert_eq!((spec.attachments, &*blocked), ([(driver.into(), count)].into(), ""), "{volumes:?}");
    }
}

#[test]
fn a_volumes_zone_label_rules_out_only_nodes_that_say_where_they_are() {
    let (spec, _) = resolve(&format!("spec: {{volumes: [{}]}}", claim("old")));
    let reaches = |key: &str, value| spec.volume_reach[0].matches_with(|asked| (asked == key).then_some(value));
    assert!(reaches("topology.kubernetes.io/zone", "b") && reaches("rack", "1"));
    assert!(!reaches("topology.kubernetes.io/zone", "c") && !reaches("topology.kubernetes.io/region", "north"));
    assert_eq!(spec.attachments, [("pd.csi.storage.gke.io".into(), 1)].into());
}

#[test]
fn a_claim_that_no_node_could_mount_blocks_the_pod_by_name() {
    for (name, why) in [
        ("absent", "does not exist"),
        ("eager", "binds immediately"),
        ("classless", "has no StorageClass"),
        ("misnamed", "StorageClass fast, which does not exist"),
        ("dangling", "volume gone, which does not exist"),
        ("binding", "has not finished binding"),
        ("lost", "has lost its volume"),
        ("going", "is being deleted"),
    ] {
        let (_, blocked) = resolve(&format!("spec: {{volumes: [{}]}}", claim(name)));
        assert!(
            blocked.starts_with(&format!("PersistentVolumeClaim shop/{name} ")) && blocked.contains(why),
            "{blocked}"
        );
    }
    assert!(resolve("spec: {resourceClaims: [{name: gpu}]}").1.contains("not supported"));
}

#[test]
fn a_runtime_class_adds_to_a_pod_only_until_it_is_admitted() {
    let (spec, _) = resolve("spec: {runtimeClassName: kata}");
    assert_eq!(
        (spec.requests.to_string(), spec.node_selector.to_string()),
        ("cpu=250m,pods=1".into(), "sandbox=kata".into())
    );
    assert!(spec.tolerates(&"sandbox:NoSchedule".parse().unwrap()));

    let (admitted, _) = resolve("{metadata: {uid: u}, spec: {runtimeClassName: kata, overhead: {cpu: 100m}}}");
    assert_eq!(admitted.requests.to_string(), "cpu=100m,pods=1");
}
