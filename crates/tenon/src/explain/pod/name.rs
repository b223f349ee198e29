//! From what was typed to the pod that was meant.

use std::collections::BTreeSet;

use tenon_model::{PodId, Snapshot};

use crate::BadInput;
use crate::explain::subject::meant;
use crate::world::World;

pub struct PodName<'a> {
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

impl PodName<'_> {
    /// A DaemonSet's name stands for its pods, as manifests have none of them.
    pub fn find(&self, world: &World, snapshot: &Snapshot) -> Result<PodId, BadInput> {
        let home = self.namespace.or(world.namespace.as_deref()).unwrap_or("default");
        let id = PodId::new(home, self.name);
        let placed = snapshot.nodes.iter().flat_map(|node| &node.pods).chain(&snapshot.daemons);
        let all: BTreeSet<_> =
            world.index.unbound().map(|record| &record.pod).chain(placed).map(|pod| &pod.id).collect();
        if all.contains(&id) || world.index.pod(&id).is_some() {
            return Ok(id);
        }
        let namesakes: Vec<_> = all.iter().copied().filter(|id| *id.name == *self.name).collect();
        if let ([only], None) = (&namesakes[..], self.namespace) {
            return Ok((*only).clone());
        }
        // A workload's name is what its pods' names begin with. Of its pods, one that waits is of most interest.
        let mut known: Vec<&PodId> = snapshot.pending.iter().map(|pod| &pod.id).chain(all).collect();
        known.sort_by_key(|id| *id.namespace != *home);
        let hint = meant(self.name, &known, |id| &id.name).map_or_default(|id| format!("; did you mean pod/{id}?"));
        Err(BadInput::new(format!("there is no pod {id}, or it has ended{hint}")))
    }
}
