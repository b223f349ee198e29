//! What kube-scheduler charges a node for a pod.

use tenon_model::resources::{CPU, MEMORY, PODS};
use tenon_model::{Quantity, Resources};

use super::{Container, ContainerStatus, Demands, Pod, PodSpec};
use crate::Faults;

impl PodSpec {
    /// For one that no API server has validated. `path` leads to it.
    pub(crate) fn check(&self, path: &str, faults: &mut Faults) {
        if self.containers.is_empty() {
            return faults.add(format_args!("{path}.containers"), "a pod needs a container: check the indentation");
        }
        for (list, containers) in [("containers", &self.containers), ("initContainers", &self.init_containers)] {
            for (index, container) in containers.iter().enumerate() {
                let field = |part| format!("{path}.{list}[{index}].resources.{part}");
                faults.check_amounts(&field("requests"), &container.resources.requests, &[]);
                faults.check_amounts(&field("limits"), &container.resources.limits, &[]);
            }
        }
        for (part, amounts) in [("requests", &self.resources.requests), ("limits", &self.resources.limits)] {
            faults.check_amounts(&format!("{path}.resources.{part}"), amounts, &[]);
        }
    }
}

impl Pod {
    /// Resources of which it asks for none are left out.
    pub fn requests(&self) -> Resources {
        let mut total = self.own_requests();
        total.add(&self.spec.overhead);
        total.set(PODS, Quantity::from_units(1));
        let rounded =
            |name: &str, amount: Quantity| if name == CPU { amount } else { Quantity::from_units(amount.units()) };
        let asked = total.iter().filter(|(_, amount)| *amount > Quantity::ZERO);
        asked.map(|(name, amount)| (name.clone(), rounded(name, amount))).collect()
    }

    /// Writes down the requests that its limits stand in for.
    pub(crate) fn default_requests(&mut self) {
        if !self.spec.resources.limits.is_empty() {
            let own = self.own_requests();
            let whole_pod = own.iter().filter(|(name, _)| is_pod_level(name));
            self.spec.resources.requests.0 = whole_pod.map(|(name, amount)| (name.clone(), amount)).collect();
        }
        for container in self.spec.containers.iter_mut().chain(&mut self.spec.init_containers) {
            container.resources.requests.0 = asked_by(container);
        }
    }

    /// The most that it may use, of the resources that it has limits for.
    pub fn limits(&self) -> Resources {
        let limited = self.own_limits();
        let mut total: Resources =
            self.spec.overhead.iter().filter(|(name, _)| limited.contains(name)).map(|(n, q)| (n.clone(), q)).collect();
        total.add(&limited);
        total.set(PODS, Quantity::from_units(1));
        total
    }

    /// What a LimitRange's bounds on whole pods apply to.
    pub(crate) fn totals(&self) -> Demands {
        Demands { requests: self.own_requests().into(), limits: self.own_limits().into() }
    }

    fn own_limits(&self) -> Resources {
        let mut limits = self.spec.resources.limits.clone();
        limits.fill_from(&self.at_peak(|container, _| container.resources.limits.0.clone()));
        limits.0
    }

    fn own_requests(&self) -> Resources {
        let mut total = self.at_peak(|container, statuses| self.held_by(container, statuses));
        let whole_pod = &self.spec.resources;
        for (name, limit) in whole_pod.limits.iter().filter(|(name, _)| is_pod_level(name)) {
            // A limit stands in only where no container asks, except for huge pages, which cannot be overcommitted.
            let asked = self.at_peak(|container, _| asked_by(container));
            total.set(name.clone(), if asked.contains(name) && !is_huge_pages(name) { asked.get(name) } else { limit });
        }
        for (name, request) in whole_pod.requests.iter().filter(|(name, _)| is_pod_level(name)) {
            total.set(name.clone(), request);
        }
        total
    }

    /// The most that the containers which run at one time have together.
    fn at_peak(&self, amounts: impl Fn(&Container, &[ContainerStatus]) -> Resources) -> Resources {
        let (mut running, mut starting) = (Resources::default(), Resources::default());
        for container in &self.spec.init_containers {
            if container.is_sidecar() {
                running.add(&amounts(container, &self.status.init_container_statuses));
            } else {
                let mut during = amounts(container, &[]);
                during.add(&running);
                starting.raise_to(&during);
            }
        }
        for container in &self.spec.containers {
            running.add(&amounts(container, &self.status.container_statuses));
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
    let mut asked = container.resources.requests.clone();
    asked.fill_from(&container.resources.limits);
    asked.0
}

fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

fn is_pod_level(name: &str) -> bool {
    name == CPU || name == MEMORY || is_huge_pages(name)
}
