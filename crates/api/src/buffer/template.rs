//! The object that a buffer takes the shape of its units from.

use std::borrow::Cow;
use std::fmt;

use kube::Resource;
use kube::core::{NamespaceResourceScope, ObjectMeta};
use serde::{Deserialize, Serialize};
use tenon_model::PodId;

use super::CapacityBuffer;
use crate::Faults;
use crate::slim::{PodTemplate, namespace_of};

const POD_TEMPLATE: &str = "PodTemplate";
const SCALABLE: [&str; 3] = ["Deployment", "StatefulSet", "ReplicaSet"];

/// A well-formed reference to one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TemplateRef {
    pub(crate) kind: &'static str,
    pub(crate) namespace: String,
    pub(crate) name: String,
}

/// All that is kept of one, whatever its kind. Snapshots hold these, and no API server does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
pub struct BufferTemplate {
    /// As in [`TemplateRef::id`].
    pub metadata: ObjectMeta,
    pub reading: Reading,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reading {
    Found { template: Box<PodTemplate>, replicas: u32, generation: Option<i64> },
    Missing,
    Unreadable(String),
}

/// A PodTemplate has its template at the top, and a workload in its spec.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Holder {
    metadata: Generation,
    template: Option<PodTemplate>,
    spec: Scale,
}

#[derive(Default, Deserialize)]
struct Generation {
    generation: Option<i64>,
}

#[derive(Default, Deserialize)]
struct Scale {
    template: Option<PodTemplate>,
    replicas: Option<u32>,
}

impl CapacityBuffer {
    pub fn template_ref(&self) -> Result<TemplateRef, Faults> {
        let mut faults = Faults::default();
        let (field, kind, name) = match (&self.spec.pod_template_ref, &self.spec.scalable_ref) {
            (Some(own), None) => ("spec.podTemplateRef.name", POD_TEMPLATE, &own.name),
            (None, Some(own)) => {
                let in_apps = matches!(own.api_group.as_deref(), None | Some("" | "apps"));
                faults.require(in_apps, "spec.scalableRef.apiGroup", "is not supported: write apps");
                let kind = SCALABLE.into_iter().find(|kind| *kind == own.kind);
                let problem = "is not supported: write Deployment, StatefulSet or ReplicaSet, or use podTemplateRef";
                faults.require(kind.is_some(), "spec.scalableRef.kind", problem);
                ("spec.scalableRef.name", kind.unwrap_or_default(), &own.name)
            }
            _ => {
                faults.add("spec", "give exactly one of podTemplateRef and scalableRef");
                return Err(faults);
            }
        };
        // It becomes part of a URL.
        let is_word =
            |word: &str| !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        let problem = "is no object's name: write at most 253 lower-case letters, digits, dashes and dots";
        faults.require(name.len() <= 253 && name.split('.').all(is_word), field, problem);
        faults.into_result()?;
        Ok(TemplateRef { kind, namespace: namespace_of(&self.metadata).into(), name: name.clone() })
    }
}

impl TemplateRef {
    pub fn is_pod_template(&self) -> bool {
        self.kind == POD_TEMPLATE
    }

    /// Its namespace, and `KIND/NAME`.
    pub fn id(&self) -> PodId {
        PodId::new(&*self.namespace, format!("{}/{}", self.kind, self.name))
    }

    /// Where the API server has it.
    pub fn path(&self) -> String {
        let root = if self.is_pod_template() { "/api/v1" } else { "/apis/apps/v1" };
        format!("{root}/namespaces/{}/{}s/{}", self.namespace, self.kind.to_lowercase(), self.name)
    }

    pub fn with(&self, reading: Reading) -> BufferTemplate {
        let (namespace, name) = (Some(self.namespace.clone()), Some(self.id().name.to_string()));
        BufferTemplate { metadata: ObjectMeta { namespace, name, ..ObjectMeta::default() }, reading }
    }
}

impl fmt::Display for TemplateRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}/{}", self.kind, self.namespace, self.name)
    }
}

impl Reading {
    /// Of the object as the API server sends it.
    pub fn of(json: &str) -> Self {
        match serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)) {
            Ok(Holder { metadata: Generation { generation }, template, spec }) => {
                let template = Box::new(template.or(spec.template).unwrap_or_default());
                Self::Found { template, replicas: spec.replicas.unwrap_or(1), generation }
            }
            Err(error) => Self::Unreadable(error.to_string()),
        }
    }

    /// `None` if the refusal says nothing of the object, and asking again may help.
    pub fn of_refusal(code: u16, message: &str) -> Option<Self> {
        match code {
            404 => Some(Self::Missing),
            400 | 403 => Some(Self::Unreadable(message.into())),
            _ => None,
        }
    }
}

impl Resource for BufferTemplate {
    type DynamicType = ();
    type Scope = NamespaceResourceScope;

    fn kind((): &()) -> Cow<'_, str> {
        "BufferTemplate".into()
    }

    fn group((): &()) -> Cow<'_, str> {
        "tenon.sh".into()
    }

    fn version((): &()) -> Cow<'_, str> {
        "v1".into()
    }

    fn plural((): &()) -> Cow<'_, str> {
        "buffertemplates".into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
