//! A real control plane on loopback, for the live tests and the demo.
