//! Pods described by flags.

use std::collections::BTreeMap;

use clap::Args;
use tenon_api::Faults;
use tenon_api::manifests::{MOST_PODS, Workload};
use tenon_api::slim::{Container, Demands, PodTemplate};
use tenon_model::{Quantity, Resources, Text, Toleration, labels};

use crate::BadInput;

const NAME: &str = "what-if";

/// Each list may be separated by `,` or `;`, and each flag repeated.
#[derive(Args)]
pub struct WhatIfArgs {
    /// Add this many identical pods, named what-if-0, what-if-1, …
    #[arg(long, value_name = "N", requires = "requests", value_parser = clap::value_parser!(u32).range(..=i64::from(MOST_PODS)))]
    pods: Option<u32>,
    /// What each asks for, such as cpu=1,memory=2Gi
    #[arg(long, value_name = "NAME=AMOUNT,…", requires = "pods")]
    requests: Vec<String>,
    /// Labels that their nodes must have
    #[arg(long, value_name = "KEY=VALUE,…", requires = "pods")]
    selector: Vec<String>,
    /// Taints that they tolerate, each as key[=value][:Equal|Exists][:Effect]
    #[arg(long, value_name = "TOLERATION;…", requires = "pods")]
    toleration: Vec<String>,
}

impl WhatIfArgs {
    pub fn workload(&self) -> Result<Option<Workload>, BadInput> {
        let Some(replicas) = self.pods else { return Ok(None) };
        let requests = pairs("--requests", &self.requests, "cpu=1,memory=2Gi", |_, amount| {
            amount.parse::<Quantity>().map_err(BadInput::new)
        })?;
        let (requests, mut faults) = (Resources::from_iter(requests), Faults::default());
        faults.check_amounts("--requests", &requests, &[]);
        faults.into_result().map_err(BadInput::new)?;
        let mut template = PodTemplate::default();
        let resources = Demands { requests: requests.into(), ..Demands::default() };
        template.spec.containers.push(Container { resources, ..Container::default() });
        template.spec.node_selector = pairs("--selector", &self.selector, "kubernetes.io/arch=arm64", |key, value| {
            labels::check_key(key).and(labels::check_value(value)).map(|()| value.into()).map_err(BadInput::new)
        })?;
        for text in items(&self.toleration) {
            let toleration: Toleration =
                text.parse().map_err(|error| BadInput::new(error).in_object("--toleration"))?;
            template.spec.tolerations.push((&toleration).into());
        }
        Ok(Some(Workload::new(template.to_pod("default", "Deployment", NAME), replicas)))
    }
}

fn items(lists: &[String]) -> impl Iterator<Item = &str> {
    lists.iter().flat_map(|list| list.split([',', ';'])).map(str::trim).filter(|item| !item.is_empty())
}

fn pairs<T>(
    flag: &str,
    lists: &[String],
    example: &str,
    read: impl Fn(&str, &str) -> Result<T, BadInput>,
) -> Result<BTreeMap<Text, T>, BadInput> {
    let mut pairs = BTreeMap::new();
    for item in items(lists) {
        let at = |error: BadInput| error.in_object(format_args!("{flag} {item}"));
        let (key, value) =
            item.split_once('=').ok_or_else(|| at(BadInput::new(format!("write pairs, as in {example}"))))?;
        if pairs.insert(key.trim().into(), read(key.trim(), value.trim()).map_err(at)?).is_some() {
            return Err(at(BadInput::new(format!("{} is given twice: keep one", key.trim()))));
        }
    }
    Ok(pairs)
}
