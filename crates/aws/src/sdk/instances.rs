//! Finding, listing and terminating instances, through reads that lag behind writes.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use aws_sdk_ec2::Client;
use aws_sdk_ec2::types::Filter;
use tenon_cloud::{CloudError, lock};
use tokio::time::Instant;

use super::batch::{Answers, Batcher, Turns};
use super::errors::classify;
use super::instance::{Instance, State, instance_id};
use super::metrics::Metrics;
use super::tags::{self, filter};

/// How long a new instance may take to show in a description. It is commonly a second or two.
pub(super) const READ_LAG: Duration = Duration::from_secs(60);
/// A call takes 200 filter values in all.
const KEYS_A_SEARCH: usize = 190;
const IDS_A_TERMINATION: usize = 500;
const PAGE: i32 = 1000;
const NOT_TERMINATED: [&str; 5] = ["pending", "running", "stopping", "stopped", "shutting-down"];

pub(crate) struct Instances {
    reader: Reader,
    by_id: Batcher<Instance>,
    by_claim: Batcher<Instance>,
    terminations: Batcher<Result<(), CloudError>>,
    /// Launched by this process, and perhaps not yet described.
    young: Mutex<HashMap<String, (Instance, Instant)>>,
    started: Instant,
}

impl Instances {
    pub fn new(ec2: Client, cluster: String, metrics: &Metrics) -> Self {
        // Half of the bucket, which the account's other users of DescribeInstances share.
        let reader = Reader { ec2: ec2.clone(), cluster, turns: Turns::new(50, 10) };
        let search = |name: String, key: fn(&Instance) -> Option<String>| {
            let reader = reader.clone();
            Batcher::new(KEYS_A_SEARCH, reader.turns.clone(), metrics.batcher("describe_instances"), move |keys| {
                let (reader, filters) = (reader.clone(), vec![filter(&name, keys)]);
                async move {
                    let mut found = reader.describe(filters).await?;
                    // Of several with one key, the oldest is kept.
                    found.sort_by_key(|instance| std::cmp::Reverse(instance.launched));
                    Ok(found.into_iter().filter_map(|instance| Some((key(&instance)?, instance))).collect())
                }
            })
        };
        let terminator = Terminator { ec2, calls: Turns::new(100, 5), instances: Turns::new(1000, 20) };
        Self {
            // Unlike a list of ids, a filter is not failed by one that is unknown.
            by_id: search("instance-id".into(), |instance| Some(instance.id.clone())),
            by_claim: search(format!("tag:{}", tags::CLAIM_UID), |instance| {
                instance.claim_uid.clone().filter(|_| instance.ours && instance.state != State::Terminated)
            }),
            terminations: Batcher::new(
                IDS_A_TERMINATION,
                terminator.calls.clone(),
                metrics.batcher("terminate_instances"),
                move |ids| terminator.clone().terminate(ids),
            ),
            reader,
            young: Mutex::default(),
            started: Instant::now(),
        }
    }

    pub fn note_launch(&self, instance: Instance) {
        lock(&self.young).insert(instance.id.clone(), (instance, Instant::now() + READ_LAG));
    }

    /// `None` once it has gone for certain.
    pub async fn get(&self, provider_id: &str) -> Result<Option<Instance>, CloudError> {
        let id = instance_id(provider_id);
        let id = id.ok_or_else(|| CloudError::Invalid(format!("{provider_id} is not an EC2 provider ID")))?;
        let asked = Instant::now();
        let described = self.by_id.ask(id).await?;
        let mut young = lock(&self.young);
        match (described, young.get(id).filter(|(_, until)| asked < *until)) {
            (Some(instance), _) if instance.state == State::Terminated => {
                young.remove(id);
                Ok(None)
            }
            (Some(instance), _) => Ok(Some(instance)),
            (None, Some((instance, _))) => Ok(Some(instance.clone())),
            // The process before this one may have launched it a moment ago.
            (None, None) if asked < self.started + READ_LAG => {
                Err(CloudError::Transient(format!("EC2 does not know {id}, which may be too new to show")))
            }
            (None, None) => Ok(None),
        }
    }

    /// `None` may be for lag.
    pub async fn of_claim(&self, uid: &str) -> Result<Option<Instance>, CloudError> {
        self.by_claim.ask(uid).await
    }

    /// All of this cluster's that are not terminated.
    pub async fn list(&self) -> Result<Vec<Instance>, CloudError> {
        let mut filters = tags::our_filters(&self.reader.cluster);
        filters.push(filter("instance-state-name", NOT_TERMINATED));
        let asked = Instant::now();
        self.reader.turns.take(1).await;
        let described = self.reader.describe(filters).await?.into_iter().filter(|instance| instance.ours);
        let mut young = lock(&self.young);
        young.retain(|_, (_, until)| asked < *until);
        let all = young.values().map(|(instance, _)| instance.clone()).chain(described);
        Ok(all.map(|instance| (instance.id.clone(), instance)).collect::<HashMap<_, _>>().into_values().collect())
    }

    pub async fn terminate(&self, provider_id: &str) -> Result<(), CloudError> {
        let instance = self.get(provider_id).await?.ok_or_else(|| CloudError::NotFound(provider_id.into()))?;
        if instance.state == State::ShuttingDown {
            return Ok(());
        }
        if !instance.ours {
            let (id, cluster) = (instance.id, &self.reader.cluster);
            return Err(CloudError::Invalid(format!("{id} lacks the tags of a node launched for {cluster}")));
        }
        match self.terminations.ask(&instance.id).await?.unwrap_or(Ok(())) {
            // It was there a moment ago, so only a description can show that it has gone.
            Err(CloudError::NotFound(why)) => Err(CloudError::Transient(why)),
            outcome => outcome,
        }
    }
}

#[derive(Clone)]
struct Reader {
    ec2: Client,
    cluster: String,
    turns: Turns,
}

impl Reader {
    /// Every page. The caller has taken the turn of the first.
    async fn describe(&self, filters: Vec<Filter>) -> Result<Vec<Instance>, CloudError> {
        let request = self.ec2.describe_instances().set_filters(Some(filters)).max_results(PAGE);
        let (mut all, mut token) = (Vec::new(), None);
        loop {
            let page = request.clone().set_next_token(token).send().await.map_err(classify)?;
            for instance in page.reservations().iter().flat_map(|reservation| reservation.instances()) {
                let partial = || CloudError::Transient("EC2 described an instance without id, type or zone".into());
                all.push(Instance::described(instance, &self.cluster).ok_or_else(partial)?);
            }
            token = page.next_token.filter(|token| !token.is_empty());
            if token.is_none() {
                return Ok(all);
            }
            self.turns.take(1).await;
        }
    }
}

#[derive(Clone)]
struct Terminator {
    ec2: Client,
    calls: Turns,
    instances: Turns,
}

impl Terminator {
    /// One bad id fails a whole call, so a refused batch is halved until the bad ones stand alone.
    async fn terminate(self, ids: Vec<String>) -> Answers<Result<(), CloudError>> {
        self.instances.take(ids.len()).await;
        let (mut outcomes, mut batches) = (HashMap::new(), vec![ids]);
        while let Some(mut ids) = batches.pop() {
            let sent = self.ec2.terminate_instances().set_instance_ids(Some(ids.clone())).send().await;
            match sent.map(drop).map_err(classify) {
                Err(error) if !error.is_retryable() && ids.len() > 1 => {
                    batches.extend([ids.split_off(ids.len() / 2), ids]);
                }
                outcome => outcomes.extend(ids.into_iter().map(|id| (id, outcome.clone()))),
            }
            self.calls.take(batches.len().min(1)).await;
        }
        Ok(outcomes)
    }
}
