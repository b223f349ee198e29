//! From a live cluster to standard output, holding no more than a page of it.

use std::io::{self, BufWriter, Write};

use clap::Args;
use jiff::Timestamp;
use serde::Serialize;

use super::{End, FORMAT, Header};
use crate::cluster::{ClusterArgs, Kind, Purpose, Sink};
use crate::output;

#[derive(Args)]
pub struct SnapshotArgs {
    #[command(flatten)]
    cluster: ClusterArgs,
}

struct Lines<W>(W);

impl<W: Write> Lines<W> {
    fn write(&mut self, value: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.0, value)?;
        writeln!(self.0)
    }
}

impl<W: Write> Sink for Lines<W> {
    fn take<K: Kind>(&mut self, object: K) -> anyhow::Result<()> {
        Ok(self.write(&object)?)
    }
}

pub fn print(args: &SnapshotArgs) -> anyhow::Result<()> {
    match write(args).map_err(anyhow::Error::downcast::<io::Error>) {
        Ok(()) => Ok(()),
        Err(Ok(unwritten)) => output::written(Err(unwritten)),
        Err(Err(other)) => Err(other),
    }
}

fn write(args: &SnapshotArgs) -> anyhow::Result<()> {
    let (cluster, mut notes) = (args.cluster.connect()?, Vec::new());
    let published = cluster.published(&mut notes)?;
    let unpublished = published.is_empty().then(|| "The daemon has published no catalog or configuration.".to_owned());
    let written_by = env!("CARGO_PKG_VERSION").into();
    let mut lines = Lines(BufWriter::with_capacity(1 << 16, io::stdout().lock()));
    lines.write(&Header { tenon_snapshot: FORMAT, taken_at: Timestamp::now(), written_by, published })?;
    cluster.read(Purpose::Plan, &mut lines, &mut notes)?;
    lines.write(&End { notes: notes.clone() })?;
    lines.0.flush()?;
    notes.extend(unpublished);
    // A closed standard error does not spoil the file.
    let _ = output::notes(&mut io::stderr(), &notes);
    Ok(())
}
