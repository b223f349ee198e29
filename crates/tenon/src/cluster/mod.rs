//! Reads a live cluster, and writes nothing to it.

mod kinds;
mod list;
mod picture;
mod progress;
mod template;

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use tenon_controller::published;
use tokio::runtime::Runtime;

pub use self::kinds::{Kind, KindVisitor, each_kind};
use self::list::{Listed, Scope};
pub use self::picture::Picture;
use crate::BadInput;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct ClusterArgs {
    /// The kubeconfig of the cluster to read [default: $KUBECONFIG, ~/.kube/config, or the pod's own account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The context of that kubeconfig [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// Where the daemon publishes its state [default: look in every namespace]
    #[arg(long, value_name = "NAME")]
    tenon_namespace: Option<String>,
}

pub struct Cluster {
    client: Client,
    server: String,
    tenon_namespace: Option<String>,
    runtime: Runtime,
}

/// It decides which kinds are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Plan,
    Catalog,
}

/// Takes a cluster's objects as they are read.
pub trait Sink {
    fn take<K: Kind>(&mut self, object: K) -> anyhow::Result<()>;
}

impl ClusterArgs {
    pub fn is_given(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some() || self.tenon_namespace.is_some()
    }

    /// Sends nothing yet.
    pub fn connect(&self) -> anyhow::Result<Cluster> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (client, server) = runtime.block_on(async {
            let mut config = self.config().await?;
            config.connect_timeout = Some(CONNECT_TIMEOUT);
            let server = config.cluster_url.to_string();
            let client = Client::try_from(config).with_context(|| format!("could not log in to {server}"))?;
            anyhow::Ok((client, server))
        })?;
        Ok(Cluster { client, server, tenon_namespace: self.tenon_namespace.clone(), runtime })
    }

    async fn config(&self) -> Result<Config, BadInput> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let kubeconfig = match &self.kubeconfig {
            Some(path) => Kubeconfig::read_from(path),
            None if self.context.is_some() => Kubeconfig::read(),
            None => {
                return Config::infer().await.map_err(|error| {
                    let cause = std::error::Error::source(&error).unwrap_or(&error);
                    BadInput::new(format!("found no cluster to read: give --kubeconfig, or files with -f ({cause})"))
                });
            }
        };
        let kubeconfig = kubeconfig.map_err(BadInput::new)?;
        let contexts: Vec<_> = kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
        if let Some(name) = self.context.as_deref().filter(|name| !contexts.contains(name)) {
            let known = contexts.join(", ");
            return Err(BadInput::new(format!(
                "--context {name}: the kubeconfig has no such context; it has [{known}]"
            )));
        }
        Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(BadInput::new)
    }
}

impl Cluster {
    pub fn namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// For the one command that writes.
    pub fn with_client<F: Future>(&self, work: impl FnOnce(Client) -> F) -> F::Output {
        self.runtime.block_on(work(self.client.clone()))
    }

    /// What `keep` makes of the objects that match a field selector. A kind that the server lacks has none.
    pub fn select<K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned, T>(
        &self,
        fields: &str,
        notes: &mut Vec<String>,
        keep: impl Fn(K) -> Option<T>,
    ) -> anyhow::Result<Vec<T>> {
        let mut kept = Vec::new();
        let listed = self.list(Scope { fields: Some(fields), ..Scope::default() }, notes, |object: K| {
            kept.extend(keep(object));
            Ok(())
        })?;
        if listed == Listed::Forbidden {
            return Err(self.may_not_list(&K::plural(&())));
        }
        Ok(kept)
    }

    fn may_not_list(&self, plural: &str) -> anyhow::Error {
        anyhow::anyhow!("you may not list {plural} on {}: ask for that right", self.server)
    }

    /// The objects in which the leader keeps what only it knows. There may be none.
    pub fn published(&self, notes: &mut Vec<String>) -> anyhow::Result<Vec<ConfigMap>> {
        let scope =
            Scope { namespace: self.tenon_namespace.as_deref(), labels: Some(published::SELECTOR), ..Scope::default() };
        let mut maps = Vec::new();
        let listed = self.list(scope, notes, |mut map: ConfigMap| {
            kinds::keep_own_annotations(&mut map.metadata);
            maps.push(map);
            Ok(())
        })?;
        if listed == Listed::Forbidden {
            notes.push(
                "You may not list the ConfigMaps that the daemon publishes. If you may in its namespace, give \
                 --tenon-namespace."
                    .into(),
            );
        }
        let namespaces: BTreeSet<_> = maps.iter().filter_map(ResourceExt::namespace).collect();
        if namespaces.len() > 1 {
            let each = Vec::from_iter(namespaces).join(", ");
            return Err(BadInput::new(format!("Tenon has published in [{each}]: choose with --tenon-namespace")).into());
        }
        Ok(maps)
    }

    /// Hands every object that `purpose` depends on to `sink`, a page at a time.
    pub fn read(&self, purpose: Purpose, sink: &mut impl Sink, notes: &mut Vec<String>) -> anyhow::Result<()> {
        each_kind(&mut Reading { cluster: self, purpose, sink, notes })
    }
}

struct Reading<'a, S> {
    cluster: &'a Cluster,
    purpose: Purpose,
    sink: &'a mut S,
    notes: &'a mut Vec<String>,
}

impl<S: Sink> KindVisitor for Reading<'_, S> {
    type Error = anyhow::Error;

    fn visit<K: Kind>(&mut self) -> anyhow::Result<()> {
        if !K::LISTED || self.purpose == Purpose::Catalog && !K::SHAPES_CATALOG {
            return Ok(());
        }
        let (server, mut named) = (&self.cluster.server, BTreeSet::new());
        let scope = Scope { fields: K::ONLY, cached: K::NUMEROUS, ..Scope::default() };
        let listed = self.cluster.list(scope, self.notes, |mut object: K| {
            object.scrub();
            named.extend(object.names());
            self.sink.take(object)
        })?;
        for target in &named {
            self.sink.take(self.cluster.template(target)?)?;
        }
        let plural = K::plural(&());
        match (listed, K::REQUIRED) {
            (Listed::Forbidden, true) => return Err(self.cluster.may_not_list(&plural)),
            (Listed::Unknown, true) => anyhow::bail!(
                "{server} has no {plural}: install the CRDs with `tenon crds | kubectl apply --server-side -f -`"
            ),
            (Listed::Forbidden, false) => {
                self.notes.push(format!("You may not list {plural}, so the answer is that for a cluster with none."));
            }
            (Listed::Unknown, false) | (Listed::Whole, _) => {}
        }
        Ok(())
    }
}
