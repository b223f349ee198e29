//! A control plane that is ready for Tenon.

use std::fs;
use std::ops::Deref;
use std::path::PathBuf;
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
    /// Ends, and so closes `view`, only on failure.
    _background: JoinSet<()>,
    view: watch::Receiver<View>,
    pub kubelet: Kubelet,
    pub plane: ControlPlane,
}

impl Cluster {
    /// Has Tenon's CRDs and a node class named `default`.
    pub async fn start() -> Result<Self> {
        let crds = Process::command(&programs::tenon()?).arg("crds").output()?;
        ensure!(crds.status.success(), "tenon crds failed: {}", String::from_utf8_lossy(&crds.stderr));
        let mut plane = ControlPlane::start().await?;
        let api = plane.api.clone();
        for crd in api.apply_yaml(str::from_utf8(&crds.stdout)?).await? {
            let what = format!("{} is established", crd.name());
            eventually(&what, async || Ok(api.refresh(&crd).await?.is("Established").then_some(()))).await?;
        }
        plane.start_controllers()?;
        api.apply(NodeClass::new("default")).await?;

        let kubelet = Kubelet::default();
        let (sender, view) = watch::channel(View::default());
        let (watches, nodes) = (view::mirror(api.clone(), sender), kubelet.clone().run(api, view.clone()));
        let mut background = JoinSet::new();
        background.spawn(async {
            if let Err(error) = tokio::try_join!(watches, nodes) {
                eprintln!("The stand-in kubelet or a watch failed: {error:#}");
            }
        });
        let post_mortem = PostMortem { view: view.clone(), log: plane.folder().join(daemon::LOG), wanted: true };
        Ok(Self { post_mortem, _background: background, view, kubelet, plane })
    }

    pub fn view(&self) -> View {
        self.view.borrow().clone()
    }

    /// Waits for a condition, and returns the view that met it.
    pub async fn until(&self, what: &str, condition: impl FnMut(&View) -> bool) -> Result<View> {
        let met = self.first_within(DEADLINE, condition).await?;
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
        let Ok(met) = timeout(span, view.wait_for(condition)).await else { return Ok(None) };
        Ok(Some(met.context("the watches have stopped")?.clone()))
    }

    /// Ends a run that went well, and removes its logs.
    pub fn finish(mut self) -> Result<()> {
        self.view.has_changed().context("the watches have stopped")?;
        let log = fs::read_to_string(&self.post_mortem.log).unwrap_or_default();
        ensure!(!log.contains("panicked at"), "the daemon panicked");
        self.post_mortem.wanted = false;
        self.plane.finish()
    }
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
