//! What is to be explained, from what was typed.

use tenon_api::manifests::nearest;

use super::pod::PodName;
use crate::BadInput;

pub const FORMS: &str = "pod/NAME, pod/NAMESPACE/NAME, node/NAME, nodeclaim/NAME or nodepool/NAME";

pub enum Subject<'a> {
    Pod(PodName<'a>),
    Node(&'a str),
    Claim(&'a str),
    Pool(&'a str),
}

impl<'a> Subject<'a> {
    pub fn parse(typed: &'a str, flag: Option<&'a str>) -> Result<Self, BadInput> {
        let refuse = |problem: &str| Err(BadInput::new(problem).in_object(typed));
        let (kind, path) = typed.split_once('/').unwrap_or_default();
        let (namespace, name) = path.split_once('/').map_or((None, path), |(namespace, name)| (Some(namespace), name));
        let kind = kind.to_lowercase();
        // `kubectl get -o name` prints the group too.
        let subject = match kind.strip_suffix(".karpenter.sh").unwrap_or(&kind) {
            _ if name.is_empty() || name.contains('/') => return refuse(&format!("write {FORMS}")),
            "pod" | "pods" | "po" => Self::Pod(PodName { namespace: namespace.or(flag), name }),
            "node" | "nodes" | "no" => Self::Node(name),
            "nodeclaim" | "nodeclaims" => Self::Claim(name),
            "nodepool" | "nodepools" => Self::Pool(name),
            _ => return refuse(&format!("write {FORMS}")),
        };
        match (&subject, namespace, flag) {
            (Self::Pod(_), Some(own), Some(flag)) if own != flag => {
                refuse(&format!("-n {flag} says otherwise: keep one"))
            }
            (Self::Pod(_), ..) | (_, None, None) => Ok(subject),
            _ => refuse("only pods have a namespace: leave it out"),
        }
    }
}

/// The first of `known` with this name, else with a name that begins so, else with the name that is most like it.
pub fn meant<'k, T>(name: &str, known: &'k [T], name_of: impl Fn(&T) -> &str) -> Option<&'k T> {
    let named = |name: &str| known.iter().find(|each| name_of(each) == name);
    named(name)
        .or_else(|| known.iter().find(|each| name_of(each).starts_with(name)))
        .or_else(|| named(nearest(name, known.iter().map(&name_of))?))
}

/// `known` are the kind and name of each object that may have been meant, the likeliest kind first.
pub fn unknown(kind: &str, name: &str, known: &[(&str, &str)]) -> BadInput {
    let hint = match meant(name, known, |(_, own)| own) {
        Some((kind, name)) => format!("; did you mean {kind}/{name}?"),
        None if known.iter().all(|(own, _)| *own != kind) => ", nor any other".into(),
        None => String::new(),
    };
    BadInput::new(format!("there is no {kind} {name}{hint}"))
}
