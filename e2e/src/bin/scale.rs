//! Measures Tenon on a large cluster.

use clap::Parser;
use tenon_e2e::scale::{self, Options};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    scale::run(&Options::parse()).await
}
