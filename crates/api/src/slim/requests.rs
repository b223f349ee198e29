//! What kube-scheduler charges a node for a pod.

use tenon_model::resources::{CPU, MEMORY, PODS};
use tenon_model::{Quantity, Resources};

use super::{Container, ContainerStatus, Pod};

impl Pod {
    /// Resources of which it asks for none are left out.
    pub fn requests(&self) -> Resources {
        let mut total = self.container_requests();
        let whole_pod = &self.spec.resources;
        for (name, limit) in whole_pod.limits.iter() {
            // A limit stands in only where no container asks, except for huge pages, which cannot be overcommitted.
            if is_huge_pages(name) || is_pod_level(name) && !total.contains(name) {
                total.set(name.clone(), limit);
            }
        }
        for (name, request) in whole_pod.requests.iter().filter(|(name, _)| is_pod_level(name)) {
            total.set(name.clone(), request);
        }
        total.add(&self.spec.overhead);
        total.set(PODS, Quantity::from_units(1));
        let rounded =
            |name: &str, amount: Quantity| if name == CPU { amount } else { Quantity::from_units(amount.units()) };
        let asked = total.iter().filter(|(_, amount)| *amount > Quantity::ZERO);
        asked.map(|(name, amount)| (name.clone(), rounded(name, amount))).collect()
    }

    fn container_requests(&self) -> Resources {
        let (mut running, mut starting) = (Resources::default(), Resources::default());
        for container in &self.spec.init_containers {
            if container.is_sidecar() {
                running.add(&self.held_by(container, &self.status.init_container_statuses));
            } else {
                let mut during = asked_by(container);
                during.add(&running);
                starting.raise_to(&during);
            }
        }
        for container in &self.spec.containers {
            running.add(&self.held_by(container, &self.status.container_statuses));
        }
        running.raise_to(&starting);
        running
    }

    /// During a resize a container holds the most of what it asks for, has and was promised.
    fn held_by(&self, container: &Container, statuses: &[ContainerStatus]) -> Resources {
        let status = statuses.iter().find(|status| status.name == container.name);
        let Some((status, actuated)) = status.and_then(|status| Some((status, status.resources.as_ref()?))) else {
            return asked_by(container);
        };
        let infeasible = self.status.condition("PodResizePending").is_some_and(|resize| resize.reason == "Infeasible");
        let mut held = if infeasible { Resources::default() } else { asked_by(container) };
        held.raise_to(&actuated.requests);
        held.raise_to(&status.allocated_resources);
        held
    }
}

/// Its requests, with limits standing in for those that are absent.
fn asked_by(container: &Container) -> Resources {
    let mut asked = container.resources.limits.0.clone();
    for (name, request) in container.resources.requests.iter() {
        asked.set(name.clone(), request);
    }
    asked
}

fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

fn is_pod_level(name: &str) -> bool {
    name == CPU || name == MEMORY || is_huge_pages(name)
}
