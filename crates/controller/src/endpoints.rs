//! `/metrics` on one port, and the probes on another.

use std::io;

use axum::Router;
use axum::routing::get;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use prometheus::TEXT_FORMAT;
use tokio::net::TcpListener;
use tokio::sync::watch;

use crate::metrics::Scraper;

pub async fn serve_metrics(listener: TcpListener, scraper: Scraper) -> io::Result<()> {
    let metrics = move || async move { ([(CONTENT_TYPE, TEXT_FORMAT)], scraper.body()) };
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
