//! Built-in objects, cut down to what Tenon reads.
//!
//! Everything else is skipped while decoding, so env values, commands and managed fields are never held. Each type
//! works with watches and with files, and is written back as a Kubernetes object.

/// Declares part of an object. As for the API server, a field that is absent or `null` has its zero value.
macro_rules! part {
    ($($(#[$meta:meta])* pub struct $name:ident { $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        $(#[$meta])*
        #[serde(rename_all = "camelCase", expecting = "an object")]
        pub struct $name {$(
            $(#[$field_meta])*
            #[serde(default, deserialize_with = "crate::lenient::or_default")]
            #[serde(skip_serializing_if = "crate::lenient::is_default")]
            pub $field: $type,
        )*}
    )*};
}

/// Declares a whole object, with the identity of the full type `$full` and metadata read by `$meta`.
macro_rules! object {
    ($name:ident as $full:ty, $meta:literal { $($field:ident $key:literal: $type:ty,)* }) => {
        #[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase", expecting = "an object")]
        pub struct $name {
            #[serde(deserialize_with = $meta)]
            pub metadata: kube::core::ObjectMeta,
            $(#[serde(deserialize_with = "crate::lenient::or_default")] pub $field: $type,)*
        }

        impl k8s_openapi::Resource for $name {
            const API_VERSION: &'static str = <$full>::API_VERSION;
            const GROUP: &'static str = <$full>::GROUP;
            const KIND: &'static str = <$full>::KIND;
            const VERSION: &'static str = <$full>::VERSION;
            const URL_PATH_SEGMENT: &'static str = <$full>::URL_PATH_SEGMENT;
            type Scope = <$full as k8s_openapi::Resource>::Scope;
        }

        impl k8s_openapi::Metadata for $name {
            type Ty = kube::core::ObjectMeta;

            fn metadata(&self) -> &Self::Ty {
                &self.metadata
            }

            fn metadata_mut(&mut self) -> &mut Self::Ty {
                &mut self.metadata
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeMap;
                let mut map = serializer.serialize_map(None)?;
                map.serialize_entry("apiVersion", <Self as k8s_openapi::Resource>::API_VERSION)?;
                map.serialize_entry("kind", <Self as k8s_openapi::Resource>::KIND)?;
                map.serialize_entry("metadata", &self.metadata)?;
                $(if !crate::lenient::is_default(&self.$field) {
                    map.serialize_entry($key, &self.$field)?;
                })*
                map.end()
            }
        }
    };
}

mod cluster;
mod constraints;
mod facts;
mod gang;
mod guarded;
mod meta;
mod needs;
mod pod;
mod requests;
mod reservation;
mod salvaged;
mod selector;
mod storage;

pub use cluster::*;
pub(crate) use facts::system_priority;
pub use facts::{Health, PodFacts, PodTraits, Protection};
pub use gang::{GangRole, GangSpec, TaskGroup};
pub use guarded::Guarded;
pub use kube::core::error_boundary::InvalidObject;
pub use meta::{annotation, model_labels, namespace_of};
pub use needs::{Lookup, Needs};
pub use pod::*;
pub use reservation::{
    OwnerPattern, Reservation, ReservationAffinity, ReservationCondition, ReservationKind, ReservationOwner,
    ReservationSpec, ReservationStatus, ReservationWishes, SpecOrFault,
};
pub use salvaged::Salvaged;
pub use selector::*;
pub use storage::*;
