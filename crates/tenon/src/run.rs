//! `tenon run`: logs, ports and signals around the controllers.

mod aws;
mod cloud;
mod flags;
mod gce;
mod provider;
mod reload;

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use anyhow::Context;
pub use flags::RunArgs;
use tenon_cloud::Cloud;
use tenon_controller::{Clock, Controller, Metrics, Parts, governed_client, serve_metrics, serve_probes};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use self::provider::Launcher;
use crate::setup::{Setup, parse_config};

pub fn run(args: RunArgs) -> anyhow::Result<()> {
    let setup = args.setup.load()?;
    let launcher = Launcher::of(&args)?;
    // Libraries log failures that the controllers report better, and request bodies at their debug level.
    let targets = Targets::new().with_target("tenon", args.log_level).with_default(LevelFilter::OFF);
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().json().flatten_event(true))
        .with(targets)
        .init();
    let runtime = tokio::runtime::Runtime::new().context("could not start the runtime")?;
    let outcome = runtime.block_on(serve(args, setup, launcher));
    // A plan that is still being made is of no use now.
    runtime.shutdown_background();
    outcome
}

async fn serve(args: RunArgs, setup: Setup, launcher: Launcher) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    let metrics_port = listen(args.bind_address, args.metrics_port, "--metrics-port").await?;
    let probe_port = listen(args.bind_address, args.health_probe_port, "--health-probe-port").await?;

    let registry = prometheus::Registry::new();
    let metrics = Metrics::new(&registry)?;
    let mut cluster = kube::Config::infer().await.context("found no cluster: set KUBECONFIG, or run in a pod")?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), server = %cluster.cluster_url, "starting");
    let sample = setup.sample && matches!(launcher, Launcher::Kwok);
    if sample {
        tracing::warn!("buying from the built-in sample catalog, whose prices are approximate");
    }
    let without_effect = args.without_effect();
    if !without_effect.is_empty() {
        tracing::warn!(settings = without_effect.join(", "), "these settings have no effect in this version");
    }
    cluster.default_retry = false;
    let mandate = args.role().mandate();
    let client =
        governed_client(cluster.try_into()?, args.kube_client_qps, args.kube_client_burst, mandate.clone(), &metrics);
    let mut random = fastrand::Rng::new();
    let cloud = Cloud::new(launcher.provider(&setup, client.clone()).await?, mandate, &registry, random.u64(..))?;
    let (clock, settings) = (Clock::new(jiff::Timestamp::now), args.settings(setup.config.clone(), sample));
    let controller = Controller::new(Parts { client, cloud, clock, random, metrics, settings });
    if let Some(path) = args.setup.config_path() {
        let catalog = setup.edited_catalog();
        let parse = move |source: &_| parse_config(source, &catalog);
        tokio::spawn(reload::follow(path.into(), parse, setup.config, controller.disruption_switch()));
    }

    tokio::select! {
        failed = serve_metrics(metrics_port, controller.scraper(registry)) => failed.context("could not serve metrics"),
        failed = serve_probes(probe_port, controller.unsynced()) => failed.context("could not serve the probes"),
        ended = controller.run(stop) => Ok(ended?),
    }
}

async fn listen(address: Option<IpAddr>, port: u16, flag: &str) -> anyhow::Result<TcpListener> {
    let bound: io::Result<_> = match address {
        Some(address) => TcpListener::bind((address, port)).await,
        // The first takes IPv4 too; the second is for hosts without IPv6.
        None => {
            let everywhere = [IpAddr::from(Ipv6Addr::UNSPECIFIED), Ipv4Addr::UNSPECIFIED.into()];
            TcpListener::bind(&everywhere.map(|address| (address, port).into())[..]).await
        }
    };
    bound.with_context(|| format!("could not listen on port {port}: choose another with {flag}"))
}
