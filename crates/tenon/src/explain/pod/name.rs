//! From what was typed to the pod that was meant.

use std::collections::BTreeSet;

use tenon_api::manifests::nearest;
use tenon_model::{PodId, Snapshot};

use crate::BadInput;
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
        let known = || snapshot.pending.iter().map(|pod| &pod.id).chain(all.iter().copied());
        let like = |name: &str| known().filter(|id| *id.name == *name).min_by_key(|id| *id.namespace != *home);
        let meant = like(self.name)
            .or_else(|| known().filter(|id| id.name.starts_with(self.name)).min_by_key(|id| *id.namespace != *home))
            .or_else(|| like(nearest(self.name, all.iter().map(|id| &*id.name))?));
        let hint = meant.map_or_else(String::new, |id| format!("; did you mean pod/{id}?"));
        Err(BadInput::new(format!("there is no pod {id}, or it has ended{hint}")))
    }
}
