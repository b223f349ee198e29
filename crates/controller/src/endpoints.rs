//! `/metrics` on one port, and the probes on another.

use std::io;

use axum::Router;
use axum::routing::get;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use prometheus::{Registry, TEXT_FORMAT, TextEncoder};
use tokio::net::TcpListener;
use tokio::sync::watch;

pub async fn serve_metrics(listener: TcpListener, registry: Registry) -> io::Result<()> {
    let metrics = move || async move {
        match TextEncoder::new().encode_to_string(&registry.gather()) {
            Ok(text) => Ok(([(CONTENT_TYPE, TEXT_FORMAT)], text)),
            Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
        }
    };
    axum::serve(listener, Router::new().route("/metrics", get(metrics))).await
}

/// `unsynced` lists the kinds whose first list has not arrived.
pub async fn serve_probes(listener: TcpListener, unsynced: watch::Receiver<Vec<&'static str>>) -> io::Result<()> {
    let ready = move || async move {
        match &unsynced.borrow()[..] {
            [] => (StatusCode::OK, "ok".to_owned()),
            kinds => (StatusCode::SERVICE_UNAVAILABLE, format!("waiting to list {}", kinds.join(", "))),
        }
    };
    let routes = Router::new().route("/healthz", get(async || "ok")).route("/readyz", get(ready));
    axum::serve(listener, routes).await
}
