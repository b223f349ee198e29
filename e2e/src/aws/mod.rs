//! A fake EC2, IAM, SSM, SQS, Pricing and EKS on one loopback port, for the real SDK to call.
//!
//! It is written from AWS's documentation and the SDK's wire names, and has never been compared with AWS itself. It
//! grants what Karpenter's published IAM policy grants, and [`Aws::finish`] fails if anything else was asked of it.

mod account;
mod boot;
mod ec2;
mod faults;
mod iam;
mod lookups;
mod machines;
mod moto;
mod policy;
mod queue;
mod region;
mod server;
mod wire;

use std::net::Ipv4Addr;
use std::sync::MutexGuard;

use anyhow::{Result, ensure};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

pub use account::{Account, Instance};
pub use moto::Moto;
pub use region::{CLUSTER, NODE_ROLE, QUEUE, ZONES};

pub use crate::fake::Outcome;
use crate::{Cluster, Tenon};

type Shared = crate::fake::Shared<Account>;

/// Dropped without [`Self::finish`], it prints the calls that it answered.
pub struct Aws {
    account: Shared,
    url: String,
    tasks: JoinSet<()>,
    finished: bool,
}

impl Aws {
    /// An account whose instances join no cluster.
    pub async fn start() -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let url = format!("http://{}", listener.local_addr()?);
        let account = Shared::new(Account::default());
        account.lock().queue.url = format!("{url}/{}/{QUEUE}", region::ACCOUNT);
        let mut tasks = JoinSet::new();
        tasks.spawn(server::serve(listener, account.clone()));
        Ok(Self { account, url, tasks, finished: false })
    }

    /// An account whose instances join the cluster, as their user data says.
    pub async fn behind(cluster: &Cluster) -> Result<Self> {
        let mut aws = Self::start().await?;
        aws.tasks.spawn(machines::run(cluster.plane.api.clone(), aws.account.clone()));
        Ok(aws)
    }

    /// Calls wait while this is held.
    pub fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock()
    }

    /// What sends the SDK here, and nowhere else.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        environment(&self.url)
    }

    pub fn tenon(&self) -> Tenon {
        Tenon::cloud("aws", self.environment())
    }

    /// Fails if a call was denied or unknown, or an instance could not join, unless the test arranged that.
    pub fn finish(mut self) -> Result<()> {
        let complaints = self.account().complaints.clone();
        ensure!(complaints.is_empty(), "the fake AWS complains: {complaints:#?}");
        self.finished = true;
        Ok(())
    }
}

impl Drop for Aws {
    fn drop(&mut self) {
        if !self.finished {
            let account = self.account();
            eprintln!("The fake AWS answered:");
            account.calls.print();
            eprintln!("Its complaints: {:#?}", account.complaints);
        }
    }
}

fn environment(url: &str) -> Vec<(&'static str, String)> {
    let variables = [
        ("AWS_ENDPOINT_URL", url),
        ("AWS_REGION", region::NAME),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_CONFIG_FILE", "/dev/null"),
        ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("CLUSTER_NAME", CLUSTER),
        ("INTERRUPTION_QUEUE", QUEUE),
    ];
    variables.map(|(name, value)| (name, value.into())).into()
}
