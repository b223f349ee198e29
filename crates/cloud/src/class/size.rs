//! The size that a class gives a node.

use tenon_model::resources::{CPU, EPHEMERAL_STORAGE, MEMORY, PODS};
use tenon_model::{InstanceType, Quantity, Resources};

pub struct Size {
    pub capacity: Resources,
    pub allocatable: Resources,
}

impl Size {
    pub fn new(capacity: Resources, overhead: &Resources) -> Self {
        let mut allocatable = capacity.clone();
        allocatable.deduct(overhead);
        Self { capacity, allocatable }
    }

    fn of(&self, name: &str) -> (Quantity, Quantity) {
        (self.capacity.get(name), self.allocatable.get(name))
    }
}

pub fn has_room(allocatable: &Resources) -> bool {
    [CPU, MEMORY, PODS].into_iter().all(|name| allocatable.get(name) > Quantity::ZERO)
}

/// A catalog's type at a class's size. Its own figures may have been measured, so they stand wherever the class's are
/// the `usual` ones. A disk's size is always the class's.
pub fn resized(listed: &InstanceType, usual: &Size, size: &Size) -> InstanceType {
    let mut own = listed.clone();
    let changed = [CPU, MEMORY, PODS].into_iter().filter(|name| size.of(name) != usual.of(name));
    for name in changed.chain([EPHEMERAL_STORAGE]) {
        own.capacity.set(name, size.capacity.get(name));
        own.allocatable.set(name, size.allocatable.get(name));
    }
    own
}
