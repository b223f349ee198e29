//! A network between the daemon and the API server that a test can cut.

use std::net::Ipv4Addr;

use anyhow::Result;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::port::Port;

/// Relays TCP from one loopback port to another, until it is dropped.
pub struct Proxy {
    is_cut: watch::Sender<bool>,
    _accepting: JoinSet<()>,
}

impl Proxy {
    pub(crate) async fn start(from: &Port, to: &Port) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, from.number)).await?;
        let (is_cut, cuts) = watch::channel(false);
        let (mut accepting, to) = (JoinSet::new(), to.number);
        accepting.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, to, cuts.clone()));
            }
        });
        Ok(Self { is_cut, _accepting: accepting })
    }

    /// Closes every connection, with its replies undelivered, and each new one until [`Self::mend`].
    pub fn cut(&self) {
        self.is_cut.send_replace(true);
    }

    pub fn mend(&self) {
        self.is_cut.send_replace(false);
    }
}

async fn relay(mut client: TcpStream, port: u16, mut cuts: watch::Receiver<bool>) {
    let copy = async {
        let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        copy_bidirectional(&mut client, &mut server).await
    };
    tokio::select! {
        biased;
        _ = cuts.wait_for(|is_cut| *is_cut) => {}
        _ = copy => {}
    }
}
