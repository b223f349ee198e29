//! Classes that sell the same types share one catalog.

use std::sync::{Arc, Mutex, Weak};

use tenon_model::Catalog;

use crate::lock;

/// The catalogs in use, so that equal ones are held once.
#[derive(Default)]
pub(super) struct Interned(Mutex<Vec<Weak<Catalog>>>);

impl Interned {
    pub fn share(&self, catalog: Catalog) -> Arc<Catalog> {
        let mut all = lock(&self.0);
        all.retain(|held| held.strong_count() > 0);
        let equal = all.iter().filter_map(Weak::upgrade).find(|held| **held == catalog);
        equal.unwrap_or_else(|| {
            let catalog = Arc::new(catalog);
            all.push(Arc::downgrade(&catalog));
            catalog
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_catalogs_are_held_once() {
        let (interned, catalog) = (Interned::default(), || Catalog::new(vec![Arc::default()]));
        let (first, other) = (interned.share(catalog()), interned.share(Catalog::default()));
        assert!(Arc::ptr_eq(&first, &interned.share(catalog())) && !Arc::ptr_eq(&first, &other));
    }
}
