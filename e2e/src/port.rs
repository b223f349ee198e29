//! Loopback ports that nobody else is given.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::Result;
use tokio::net::TcpSocket;

use crate::Api;

pub(crate) struct Port {
    pub number: u16,
    _reservation: Option<TcpSocket>,
}

impl Port {
    /// Linux hands out no port that a socket is bound to, yet lets a server listen on it if both set `SO_REUSEADDR`, as
    /// Go and Tokio do. So there is no moment at which another test could take it, even while its server restarts.
    /// Other systems would refuse the server, so there the port is only known to have been free.
    pub fn reserve() -> Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind(SocketAddr::from((Ipv4Addr::LOCALHOST, 0)))?;
        Ok(Self { number: socket.local_addr()?.port(), _reservation: cfg!(target_os = "linux").then_some(socket) })
    }

    pub fn url(&self, scheme: &str) -> String {
        format!("{scheme}://127.0.0.1:{}", self.number)
    }

    /// A plain HTTP client for whatever listens here.
    pub fn api(&self) -> Result<Api> {
        plain_api(&self.url("http"))
    }
}

pub(crate) fn plain_api(url: &str) -> Result<Api> {
    let mut config = kube::Config::new(url.parse()?);
    config.default_retry = false;
    // With no roots given, the client would load the system's on every call.
    config.root_cert = Some(Vec::new());
    Ok(Api { client: config.try_into()? })
}
