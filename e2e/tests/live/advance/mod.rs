//! Capacity that is held in advance.

mod gangs;
mod koordinator;
