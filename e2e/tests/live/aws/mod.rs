//! The `aws` provider, through the real SDK, against a fake AWS on loopback.

mod bad_input;
mod catalog;
mod classes;
mod drift;
mod faults;
mod interruption;
mod launching;
mod moto;

use anyhow::{Context, Result};
use tenon_e2e::aws::{Aws, Instance};
use tenon_e2e::manifests::{Ec2Class, Pool};
use tenon_e2e::{Cluster, Daemon, Object};

use crate::once;

/// With a class named `default`.
async fn start() -> Result<(Cluster, Aws, Daemon)> {
    let cluster = Cluster::start().await?;
    let aws = Aws::behind(&cluster).await?;
    cluster.apply(Ec2Class::new("default")).await?;
    let daemon = aws.tenon().start(&cluster).await?;
    Ok((cluster, aws, daemon))
}

fn pool(name: &str) -> Pool {
    Pool::new(name).ec2_class("default")
}

fn instance_of(aws: &Aws, node: &Object) -> Result<Instance> {
    let instance =
        aws.account().instances.iter().find(|each| node["spec"]["providerID"] == each.provider_id()).cloned();
    instance.with_context(|| format!("{} has no instance", node.name()))
}
