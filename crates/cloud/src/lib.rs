//! The provider contract, the catalog and its mutators.
