//! A control plane that is ready for Tenon.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::manifests::NodeClass;
use crate::process::{Process, tail};
use crate::wait::DEADLINE;
use crate::{Api, ControlPlane, Kubelet, View, daemon, eventually, programs, view};

/// End it with [`Self::finish`]. Dropped any other way, it takes the run to have failed: it prints what the cluster
/// held and the end of the daemon's log, and keeps the logs.
pub struct Cluster {
    post_mortem: PostMortem,
    /// The watches and the kubelet. They end, and so close `view`, only on failure.
    _background: JoinSet<()>,
    failure: Arc<OnceLock<anyhow::Error>>,
    view: watch::Receiver<View>,
    pub kubelet: Kubelet,
    pub plane: ControlPlane,
}

impl Cluster {
    /// Has Tenon's CRDs and a node class named `default`.
    pub async fn start() -> Result<Self> {
        let tenon = programs::tenon()?;
        let mut plane = ControlPlane::start().await?;
        let api = plane.api.clone();
        install_crds(&api, &tenon).await?;
        plane.start_controllers()?;
        api.apply(NodeClass::new("default")).await?;

        let kubelet = Kubelet::default();
        let (sender, view) = watch::channel(View::default());
        let nodes = kubelet.clone().run(api.clone(), view.clone());
        let mut background = JoinSet::new();
        let failure = Arc::new(OnceLock::new());
        let report = failure.clone();
        background.spawn(async move {
            // Outlives the report, so that whoever sees the view close finds the cause.
            let _open = sender.clone();
            if let Err(error) = tokio::try_join!(view::mirror(api, sender), nodes) {
                report.get_or_init(|| error);
            }
        });
        let post_mortem = PostMortem { view: view.clone(), log: plane.folder().join(daemon::LOG), wanted: true };
        Ok(Self { post_mortem, _background: background, failure, view, kubelet, plane })
    }

    pub fn view(&self) -> View {
        self.view.borrow().clone()
    }

    /// Waits for a condition, and returns the view that met it.
    pub async fn until(&self, what: &str, condition: impl FnMut(&View) -> bool) -> Result<View> {
        self.within(DEADLINE, what, condition).await
    }

    /// The same, for what is meant to take long.
    pub async fn within(&self, span: Duration, what: &str, condition: impl FnMut(&View) -> bool) -> Result<View> {
        let met = self.first_within(span, condition).await?;
        met.with_context(|| format!("timed out waiting until {what}"))
    }

    /// Waits until each app has exactly so many running pods, and the nodes are settled.
    pub async fn until_running(&self, apps: &[(&str, usize)]) -> Result<View> {
        let all_run = |view: &View| apps.iter().all(|(app, pods)| view.running(app).len() == *pods);
        self.until(&format!("{apps:?} run on settled nodes"), |view| all_run(view) && view.is_settled()).await
    }

    /// Fails as soon as the condition does, and otherwise returns the view at the end of the span.
    pub async fn throughout(&self, span: Duration, what: &str, condition: impl Fn(&View) -> bool) -> Result<View> {
        if self.first_within(span, |view| !condition(view)).await?.is_some() {
            bail!("it is no longer so that {what}");
        }
        Ok(self.view())
    }

    async fn first_within(&self, span: Duration, condition: impl FnMut(&View) -> bool) -> Result<Option<View>> {
        let mut view = self.view.clone();
        let met = timeout(span, view.wait_for(condition)).await;
        self.check_background()?;
        Ok(met.ok().transpose()?.map(|view| view.clone()))
    }

    fn check_background(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |error| bail!("the stand-in kubelet or a watch failed: {error:#}"))
    }

    /// Ends a run that went well, and removes its logs.
    pub fn finish(mut self) -> Result<()> {
        self.check_background()?;
        let log = fs::read_to_string(&self.post_mortem.log).unwrap_or_default();
        ensure!(!log.contains("panicked at"), "the daemon panicked");
        let forbidden = self.plane.requests()?.into_iter().filter(|request| request.is_forbidden);
        let forbidden: BTreeSet<_> = forbidden.map(|it| format!("{} {}", it.verb, it.resource)).collect();
        ensure!(forbidden.is_empty(), "charts/tenon/templates/rbac.yaml forbids the daemon to {forbidden:?}");
        self.post_mortem.wanted = false;
        self.plane.finish()
    }
}

pub(crate) async fn install_crds(api: &Api, tenon: &Path) -> Result<()> {
    let crds = Process::command(tenon).arg("crds").output()?;
    ensure!(crds.status.success(), "tenon crds failed: {}", String::from_utf8_lossy(&crds.stderr));
    for crd in api.apply_yaml(str::from_utf8(&crds.stdout)?).await? {
        let what = format!("{} is established", crd.name());
        eventually(&what, async || Ok(api.refresh(&crd).await?.is("Established").then_some(()))).await?;
    }
    Ok(())
}

impl Deref for Cluster {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.plane.api
    }
}

struct PostMortem {
    view: watch::Receiver<View>,
    log: PathBuf,
    wanted: bool,
}

impl Drop for PostMortem {
    fn drop(&mut self) {
        if self.wanted {
            eprintln!(
                "The cluster held:\n{}\nThe end of the daemon's log:\n{}\n",
                *self.view.borrow(),
                tail(&self.log)
            );
        }
    }
}
