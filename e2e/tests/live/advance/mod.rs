//! Capacity that is held in advance.

mod buffers;
mod gangs;
mod koordinator;
mod static_pools;
