//! A real control plane on loopback, for the live tests and the demo.
//!
//! A [`ControlPlane`] is etcd, kube-apiserver and kube-scheduler. A [`Cluster`] adds Tenon's CRDs,
//! kube-controller-manager, a stand-in [`Kubelet`] and a [`View`] to wait on. [`Tenon`] runs the built binary against
//! it. Objects are plain JSON and nothing here links the product, so the tests see what a user would.

mod api;
mod audit;
pub mod aws;
pub mod chart;
mod chart_pod;
mod cluster;
mod control_plane;
mod daemon;
mod fake;
mod fuzz;
pub mod gce;
mod json;
mod kubelet;
pub mod manifests;
mod object;
mod port;
mod process;
pub mod programs;
mod prometheus;
mod proxy;
pub mod scale;
mod view;
mod wait;

pub use api::Api;
pub use audit::Request;
pub use cluster::Cluster;
pub use control_plane::ControlPlane;
pub use daemon::{Daemon, Tenon};
pub use fuzz::fuzz;
pub use kubelet::Kubelet;
pub use object::Object;
pub use prometheus::Prometheus;
pub use proxy::Proxy;
pub use view::{Change, Collection, View};
pub use wait::{DEADLINE, eventually};
