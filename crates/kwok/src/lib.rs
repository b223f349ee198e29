//! A provider whose machines are only Node objects. Something else, such as the KWOK controller, makes them Ready.

mod booting;
mod catalog;
mod class;
mod node;
mod provider;

pub use catalog::{read_instance_types, with_kwok_labels};
pub use class::{KWOKNodeClass, KWOKNodeClassSpec, crd};
pub use provider::Kwok;
use tenon_cloud::Identity;

pub const IDENTITY: Identity = Identity {
    name: "kwok",
    label_domain: "karpenter.kwok.sh",
    class_group: "karpenter.kwok.sh",
    class_kind: "KWOKNodeClass",
};
