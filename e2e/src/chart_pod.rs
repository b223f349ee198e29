//! What a kubelet would give the chart's container, for a process that stands in for it.

use std::fs;

use anyhow::{Context, Result, bail};
use kube::api::PostParams;
use kube::core::Request;
use serde_json::{Value, json};

use crate::json::{fields, text};
use crate::{Api, ControlPlane, Object, chart, eventually};

pub(crate) struct ChartPod {
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
}

impl ChartPod {
    /// Applies the release's ServiceAccount and RBAC, and writes its ConfigMap's files to the control plane's folder.
    /// The rest is left out, or its pods would be among every test's.
    pub async fn prepare(plane: &ControlPlane, namespace: &str, values: &Value, uid: &str) -> Result<Self> {
        let objects = chart::render(plane, namespace, values).await?;
        let of_kind = |kind: &str| objects.iter().find(|object| object["kind"] == kind).context(format!("no {kind}"));
        let deployment = of_kind("Deployment")?;
        let container = Object::from(deployment["spec"]["template"]["spec"]["containers"][0].clone());
        let account = deployment.text("/spec/template/spec/serviceAccountName");

        plane.api.apply((**of_kind("ServiceAccount")?).clone()).await?;
        for object in objects.iter().filter(|object| object.text("/kind").contains("Role")) {
            plane.api.apply((**object).clone()).await?;
        }
        for role in objects.iter().filter(|object| object.text("/kind").ends_with("Role")) {
            until_in_force(&plane.api, role, &format!("system:serviceaccount:{namespace}:{account}")).await?;
        }
        let token = token(&plane.api, namespace, account).await?;
        let kubeconfig = plane.write_kubeconfig(account, namespace, &token)?;

        for (name, content) in fields(&of_kind("ConfigMap")?["data"]) {
            fs::write(plane.folder().join(name), text(content))?;
        }
        let (mount, folder) = (container.text("/volumeMounts/0/mountPath"), plane.folder().to_string_lossy());
        let arguments = container.items("/args").iter().filter_map(Value::as_str);
        let mut environment = vec![("KUBECONFIG".into(), kubeconfig.to_string_lossy().into())];
        for variable in container.items("/env") {
            let value = match variable["value"].as_str() {
                Some(value) => value,
                None if variable["valueFrom"]["fieldRef"]["fieldPath"] == "metadata.uid" => uid,
                None => bail!("the harness cannot resolve {variable}"),
            };
            environment.push((text(&variable["name"]).into(), value.into()));
        }
        Ok(Self { arguments: arguments.map(|argument| argument.replace(mount, &folder)).collect(), environment })
    }
}

/// The authorizer learns of a role a moment after it is stored.
async fn until_in_force(api: &Api, role: &Object, user: &str) -> Result<()> {
    let rule = role.items("/rules").last().context("a role has no rules")?;
    let attributes = json!({
        "namespace": role["metadata"]["namespace"],
        "group": rule["apiGroups"][0],
        "resource": rule["resources"][0],
        "name": rule["resourceNames"][0],
        "verb": rule["verbs"][0],
    });
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "spec": {"user": user, "resourceAttributes": attributes},
    });
    eventually(&format!("{user} has the role {}", role.name()), async || {
        Ok((api.create(review.clone()).await?["status"]["allowed"] == true).then_some(()))
    })
    .await
}

async fn token(api: &Api, namespace: &str, account: &str) -> Result<String> {
    let accounts = Request::new(format!("/api/v1/namespaces/{namespace}/serviceaccounts"));
    let body = json!({"spec": {"expirationSeconds": 86_400}}).to_string().into();
    let request = accounts.create_subresource("token", account, &PostParams::default(), body)?;
    Ok(Object::from(api.client.request::<Value>(request).await?).text("/status/token").into())
}
