//! The index of the cluster and the loops that act on it.

pub mod index;
